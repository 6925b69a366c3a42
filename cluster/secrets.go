package cluster

import (
	"encoding/hex"
	"reflect"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/cluster/trust"
	"github.com/quorate/quorate/fsm"
)

// hideSecrets replaces each secret in a request (a pointer) by its digest in hex,
// and reports whether there were any.
func hideSecrets(op *api.Op, request any) bool {
	fields := op.RequestFields().Secrets
	for _, f := range fields {
		v := f.In(reflect.ValueOf(request).Elem())
		v.SetString(hex.EncodeToString(api.Digest(v.String())))
	}
	return len(fields) > 0
}

// newSecret returns what the rule of op needs to issue a secret, if it issues one.
func (n *Node) newSecret(op *api.Op) *fsm.Secret {
	if len(op.ResultFields().Secrets) == 0 {
		return nil
	}
	nonce := trust.NewNonce()
	return &fsm.Secret{Nonce: nonce, Digest: api.Digest(n.folder.Secrets.Issue(nonce))}
}

// revealSecrets replaces the nonce that starts each secret field of a packed result.
// Every node has the cluster secret, so any leader gives a retry the same answer.
func (n *Node) revealSecrets(op *api.Op, body []byte) []byte {
	fields := op.ResultFields().Secrets
	if len(fields) == 0 {
		return body
	}
	result := op.NewResult()
	if api.Unpack(body, result) != nil {
		return body
	}
	for _, f := range fields {
		v := f.In(reflect.ValueOf(result).Elem())
		if text := v.String(); len(text) >= trust.NonceLength {
			issue := n.folder.Secrets.Issue
			if f.Token {
				issue = n.folder.Secrets.Token
			}
			v.SetString(issue(text[:trust.NonceLength]) + text[trust.NonceLength:])
		}
	}
	return api.Pack(result)
}
