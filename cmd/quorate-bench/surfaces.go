package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"

	"github.com/quorate/quorate/api"
)

var surfaceNames = []string{"go", "http", "mcp", "cli"}

// jsonSurface is a way to call a node in JSON.
type jsonSurface func(ctx context.Context, op *api.Op, request []byte) (result []byte, err error)

func (s jsonSurface) Execute(ctx context.Context, call api.Call, result any) error {
	request := api.EncodeJSON(call.Request)
	if call.BindingToken != "" {
		fields := bytes.TrimSuffix(fmt.Appendf(nil, `{"binding_token":%q,%s`, call.BindingToken, request[1:len(request)-1]), []byte(","))
		request = append(fields, '}')
	}
	body, err := s(ctx, call.Op, request)
	if err != nil {
		return err
	}
	return api.DecodeJSON(body, api.IgnoreUnknown, result)
}

func post(ctx context.Context, url, token string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = api.Identity{Token: token}.Header()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return body, err
}

func overHTTP(n *node, token string) jsonSurface {
	return func(ctx context.Context, op *api.Op, request []byte) ([]byte, error) {
		return post(ctx, "http://"+n.address+"/v1/"+op.Name, token, request)
	}
}

func overMCP(n *node, token string) jsonSurface {
	return func(ctx context.Context, op *api.Op, request []byte) ([]byte, error) {
		body, err := post(ctx, "http://"+n.address+"/mcp", token,
			fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, op.Name, request))
		if err != nil {
			return nil, err
		}
		var reply struct {
			Result struct {
				IsError bool
				Content []struct{ Text string }
			}
		}
		if json.Unmarshal(body, &reply) != nil || reply.Result.IsError || len(reply.Result.Content) == 0 {
			return nil, errors.New(string(body))
		}
		return []byte(reply.Result.Content[0].Text), nil
	}
}

// overCLI starts a process for each call.
func (q *quorate) overCLI(n *node, token string) jsonSurface {
	return func(ctx context.Context, op *api.Op, request []byte) ([]byte, error) {
		args := append(strings.Fields(op.CLI), "--json")
		var options api.Options
		if err := api.DecodeJSON(request, api.IgnoreUnknown, &options); err != nil {
			return nil, err
		}
		var proposal api.ProposePolicy
		if op == api.OpProposePolicy.Op && api.DecodeJSON(request, api.Strict, &proposal) == nil { // its command takes the bundle's file
			args, request = append(args, "-"), api.EncodeJSON(proposal.Bundle)
		} else if len(op.RequestFields().Fields) > 0 {
			args = append(args, "--input", "-")
		}
		cmd := exec.CommandContext(ctx, q.binary, args...)
		cmd.Dir, cmd.Stdin = q.dir, bytes.NewReader(request)
		cmd.Env = append(cleanEnvironment(), "QUORATE_ADDR="+n.address, "QUORATE_TOKEN="+token, "QUORATE_BINDING="+options.BindingToken)
		printed, err := output(cmd)
		return []byte(printed), err
	}
}
