package fsm

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quorate/quorate/api"
)

// A script in testdata tells behaviour a line at a time. testdata/README.md has the syntax.
type script struct {
	*rig
	vars   map[string]string
	actors map[string]*actor
	last   *rigCall
	// expected is set once a "=>" line has spoken of the last call.
	expected bool
}

type actor struct {
	id      api.Identity
	binding string
	calls   []*rigCall // those that waited
}

func scriptFiles(t testing.TB) []string {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	return files
}

func TestScripts(t *testing.T) {
	t.Parallel()
	for _, file := range scriptFiles(t) {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			t.Parallel()
			newScript(t).runFile(file)
		})
	}
}

func TestEveryRuleIsInAScript(t *testing.T) {
	var all strings.Builder
	for _, file := range scriptFiles(t) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(text)
	}
	for _, op := range api.Ops() {
		if hasRule(op) && !strings.Contains(all.String(), ": "+op.Name+" ") && !strings.Contains(all.String(), ": "+op.Name+"\n") {
			t.Errorf("no script calls %s", op.Name)
		}
	}
}

func newScript(t testing.TB) *script {
	return &script{rig: newRig(t), vars: map[string]string{}, actors: map[string]*actor{"admin": {id: api.Identity{Token: rigAdminToken}}}}
}

func (s *script) runFile(file string) {
	text, err := os.ReadFile(file)
	s.must(err)
	s.run(file, string(text))
}

func (s *script) run(name, text string) {
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if !strings.HasPrefix(line, "=>") {
			s.finishCall()
		}
		s.where = name + ":" + strconv.Itoa(i+1)
		s.step(line)
	}
	s.finishCall()
}

// finishCall demands plain success of a call about which the script expected nothing.
func (s *script) finishCall() {
	if c := s.last; c != nil && !s.expected && (c.parked || c.err != nil || c.op.Lost(c.result)) {
		s.fatalf("the call did not succeed: %s", c)
	}
	s.last, s.expected = nil, false
}

var (
	scriptWord     = regexp.MustCompile(`(?:[^\s']+|'[^']*')+`)
	scriptVariable = regexp.MustCompile(`\$\w+|\$\{\w+\}`)
)

func (s *script) expand(word string) string {
	return scriptVariable.ReplaceAllStringFunc(word, func(ref string) string {
		name := strings.Trim(ref, "${}")
		value, ok := s.vars[name]
		if !ok {
			s.fatalf("$%s is not set", name)
		}
		return value
	})
}

func (s *script) step(line string) {
	words := scriptWord.FindAllString(line, -1)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "'", "")
	}
	switch verb, args := words[0], words[1:]; {
	case verb == "=>" && s.last != nil:
		s.expected = true
		s.expect(args)
	case verb == "advance" && len(args) > 0:
		d, err := time.ParseDuration(args[0])
		s.must(err)
		s.advance(d, !slices.Contains(args, "noreap"))
	case verb == "repeat" && len(args) > 1:
		n, err := strconv.Atoi(args[0])
		s.must(err)
		s.repeat(n, strings.TrimSpace(strings.SplitN(line, args[0], 2)[1]))
	case verb == "token" && len(args) > 0:
		s.newActor(args[0], args[1:])
	case verb == "as" && len(args) > 0:
		s.alias(args[0], args[1:])
	case strings.HasSuffix(verb, ":") && len(args) > 0:
		s.act(s.expand(strings.TrimSuffix(verb, ":")), args[0], args[1:])
	default:
		s.fatalf("cannot read this line")
	}
}

// repeat runs a line n times with $i from 1, and compares with the replica only afterwards.
func (s *script) repeat(n int, line string) {
	solo := s.solo
	s.solo = true
	for i := range n {
		s.finishCall()
		s.vars["i"] = strconv.Itoa(i + 1)
		s.step(line)
		s.expected = s.last != nil && s.last.parked
	}
	s.solo, s.saved = solo, s.save(s.machine)
}

func (s *script) newActor(name string, args []string) *actor {
	c := s.call(&s.actors["admin"].id, s.request(api.OpCreateToken.Op, args))
	if c.err != nil {
		s.fatalf("making a token for %s: %v", name, c.err)
	}
	made := c.result.(*api.NewToken)
	s.actors[name], s.vars[name+"_token_id"] = &actor{id: api.Identity{Token: made.Token}}, made.TokenID
	return s.actors[name]
}

// actor returns who has that name. A new name is an agent with a token of its own, whose
// role is agent unless the name starts with another.
func (s *script) actor(name string) *actor {
	if a := s.actors[name]; a != nil {
		return a
	}
	role := "agent"
	for _, r := range api.RoleAgent.Values() {
		if strings.HasPrefix(name, r) {
			role = r
		}
	}
	return s.newActor(name, []string{"role=" + role, "agent_id=" + name})
}

func (s *script) alias(name string, args []string) {
	given := map[string]string{}
	for _, arg := range args {
		key, value, _ := strings.Cut(s.expand(arg), "=")
		given[key] = value
	}
	a := &actor{id: api.Identity{Token: given["secret"]}}
	if _, raw := given["secret"]; !raw {
		base := s.actor(cmp.Or(given["token"], name))
		a.id, a.binding = base.id, base.binding
	}
	a.id.Agent, a.id.Project, a.binding = cmp.Or(given["agent"], a.id.Agent), cmp.Or(given["project"], a.id.Project), cmp.Or(given["binding"], a.binding)
	s.actors[name] = a
}

func (s *script) act(name, verb string, args []string) {
	if name == "node" {
		s.last = s.call(nil, s.request(s.op(verb), args))
		return
	}
	a := s.actor(name)
	switch {
	case (verb == "await" || verb == "cancel") && len(a.calls) == 0:
		s.fatalf("%s has no call that waited", name)
	case verb == "await":
		if s.last = a.calls[0]; !s.last.parked {
			a.calls = a.calls[1:]
		}
	case verb == "cancel":
		s.withdraw(a.calls[0])
		a.calls = a.calls[1:]
	default:
		call := s.request(s.op(verb), args)
		call.BindingToken = cmp.Or(call.BindingToken, a.binding)
		if s.last = s.call(&a.id, call); s.last.parked {
			a.calls = append(a.calls, s.last)
		}
	}
}

func (s *script) op(name string) *api.Op {
	i := slices.IndexFunc(api.AllOps(), func(op *api.Op) bool { return op.Name == name })
	if i < 0 {
		s.fatalf("there is no operation %s", name)
	}
	return api.AllOps()[i]
}

func (s *script) request(op *api.Op, args []string) api.Call {
	call := api.Call{Op: op, Request: op.NewRequest()}
	for _, arg := range args {
		name, text, _ := strings.Cut(s.expand(arg), "=")
		if f := op.RequestFields().Field(name); f != nil {
			s.must(f.SetText(call.Request, text))
		} else if f := api.StructOf(reflect.TypeOf(call.Options)).Field(name); f != nil {
			s.must(f.SetText(&call.Options, text))
		} else {
			s.fatalf("%s has no field %s", op.Name, name)
		}
	}
	return call
}
