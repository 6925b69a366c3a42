package fsm

import (
	"cmp"
	"fmt"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

type token struct {
	Digest      []byte   `cbor:"1,keyasint,omitempty"`
	Number      int64    `cbor:"2,keyasint,omitempty"`
	ID          string   `cbor:"3,keyasint,omitempty"`
	Role        api.Role `cbor:"4,keyasint,omitempty"`
	AgentID     string   `cbor:"5,keyasint,omitempty"`
	AgentPrefix string   `cbor:"6,keyasint,omitempty"`
	Project     string   `cbor:"7,keyasint,omitempty"`
	Name        string   `cbor:"8,keyasint,omitempty"` // the agent that it acts as when a call names none
	Created     instant  `cbor:"9,keyasint,omitempty"`
	Deadline    deadline `cbor:"10,keyasint,omitempty"`
	Shared      bool     `cbor:"11,keyasint,omitempty"` // it is no one agent's, and has made a binding
	NodeID      string   `cbor:"12,keyasint,omitempty"` // of the node that was given it at its join
}

var (
	tokenNumbers  = store.NewCounter("token_ids")
	tokens        = store.NewTable("tokens", func(t *token) store.Key { return store.Key(t.Digest) }).Hashed()
	tokensByID    = tokens.By(func(t *token) store.Key { return store.K(t.ID) })
	tokensByAgent = tokens.By(func(t *token) store.Key { return store.K(t.AgentID, t.Project) })
	tokensByAge   = tokens.By(func(t *token) store.Key { return store.N(t.Number) })
	lastingAdmin  = tokens.By(func(t *token) store.Key {
		if t.Role == api.RoleAdmin && t.Project == "" && t.Deadline.Clock == 0 {
			return store.N(t.Number)
		}
		return ""
	})
)

func init() {
	rule(api.OpCreateToken, createToken)
	rule(api.OpListTokens, listTokens)
	rule(api.OpRevokeToken, revokeToken)
	expires(tokens, punctual, func(t *token) deadline { return t.Deadline }, func(tx *Tx, t *token) { tx.endToken(t, "token_expired") })
}

func tokenTopic(id string) Topic { return Topic{Kind: "token", Name: id} }

func createToken(tx *Tx, r api.CreateToken) (api.NewToken, error) {
	t := tx.addToken(token{
		Digest: tx.cmd.Secret.Digest, Role: r.Role, AgentID: r.AgentID, AgentPrefix: r.AgentPrefix, Project: r.Project, Deadline: tx.after(r.TTL),
	})
	return api.NewToken{Token: tx.cmd.Secret.Nonce, TokenID: t.ID}, nil
}

func (tx *Tx) addToken(t token) *token {
	t.Number, t.Created = tokenNumbers.Next(tx.DB), tx.wall
	t.ID = fmt.Sprintf("tok-%d", t.Number)
	t.Name = cmp.Or(t.Name, t.AgentID, t.AgentPrefix+t.ID)
	tx.emit(event{Project: clusterWide, Type: "token_created", Subject: t.ID, Status: string(t.Role)})
	return tokens.Put(tx.DB, t)
}

func listTokens(tx *Tx, r api.ListTokens) (list api.TokenList, err error) {
	list.Tokens, list.More, err = page(tx, tokensByAge, "", r.Page, func(t *token) (api.TokenInfo, bool) {
		return api.TokenInfo{
			TokenID: t.ID, Role: string(t.Role), AgentID: t.AgentID, AgentPrefix: t.AgentPrefix, Project: t.Project,
			Node: tx.memberName(t.NodeID), CreatedAt: t.Created.time(), ExpiresAt: tx.shown(t.Deadline),
		}, !tx.passed(t.Deadline)
	})
	return list, err
}

func revokeToken(tx *Tx, r api.RevokeToken) (api.Revocation, error) {
	t := tokensByID.First(tx.DB, store.K(r.TokenID))
	if t == nil || tx.passed(t.Deadline) {
		return api.Revocation{}, api.ErrNotFound.With("there is no token %s; list_tokens shows their ids", api.Quote(r.TokenID))
	}
	tx.endToken(t, "token_revoked")
	if lastingAdmin.Len(tx.DB) == 0 {
		return api.Revocation{}, api.ErrConflict.With("%s is the last admin token that does not expire; create another first", t.ID)
	}
	return api.Revocation{Revoked: true}, nil
}

func (tx *Tx) endToken(t *token, eventType string) {
	tokens.Delete(tx.DB, t)
	tx.emit(event{Project: clusterWide, Type: eventType, Subject: t.ID})
	tx.forgetHolder(t.ID)
	for b := range bindingsByToken.All(tx.DB, store.K(t.ID)) {
		tx.endBinding(b)
	}
	tx.reauthorise(t.ID)
}

// reauthorise has every wait made with a token run again.
func (tx *Tx) reauthorise(tokenID string) {
	tx.touch(tokenTopic(tokenID))
	for w := range waitersByToken.All(tx.DB, store.K(tokenID)) {
		tx.retryLater(w)
	}
}

// KnowsToken reports whether there is a token with that digest.
func (m *Machine) KnowsToken(digest []byte) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return tokens.Get(m.tx.DB, store.Key(digest)) != nil
}
