// Package api is Quorate's contract: every operation with its request and
// result, the errors, the limits and the checks that need no state.
//
// An operation is declared once, with [declare]. Its HTTP route, OpenAPI entry,
// command, client method and reference page all come from that declaration.
package api

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"
)

//go:generate go run ./internal/reference

// Kind says how a node carries out an operation.
type Kind uint8

const (
	// Write is applied by every replica, in log order, exactly once.
	Write Kind = iota + 1
	// Read is answered by the leader from state that is known to be current.
	Read
	// OnLeader is authorised like a Read and then run by the leader outside
	// the state machine. A retry runs it again.
	OnLeader
	// OnNode is answered by whichever node receives it, even without a quorum.
	OnNode
)

// ToolSet names a group of MCP tools.
type ToolSet uint8

// The MCP tool sets. An operation may be in several.
const (
	CoreTools ToolSet = 1 << iota
	RadioTools
	GovernanceTools
)

// Op describes one operation.
type Op struct {
	Code uint16 // identifies the operation on the wire and in the log; never reused
	Name string
	Kind Kind
	Who  Roles  // empty for an operation that only nodes may issue
	CLI  string // the command's words; empty for none
	// Tools are the MCP tool sets that list the operation.
	Tools ToolSet
	Doc   string // the first sentence stands alone as the summary
	// Cluster marks an operation that reaches beyond one project, and so is
	// closed to tokens that are confined to one.
	Cluster bool
	// Grows marks a write that is refused once the state quota is spent.
	Grows bool
	// Urgent marks a write that goes ahead of queued bulk work.
	Urgent bool
	// Since is the version of the rules that brought the operation, if that was not the
	// first. A leader refuses the operation until every member has that version.
	Since int
	// Uncontested marks an operation that cannot be lost, whatever its result's
	// [Outcome] says.
	Uncontested bool

	Request, Result reflect.Type
	// RequestFields and ResultFields are [StructOf] those, without its search.
	RequestFields, ResultFields func() *Struct
}

// Operation ties an [Op] to its Go types, so that handlers and callers are
// checked by the compiler. The field is not embedded, as every package would then
// compile each of its methods again for each operation.
type Operation[Request, Result any] struct{ Op *Op }

var (
	opsByName = map[string]*Op{}
	opsByCode = map[uint16]*Op{}
)

func declare[Request, Result any](op Op) Operation[Request, Result] {
	if opsByName[op.Name] != nil || opsByCode[op.Code] != nil {
		panic(fmt.Sprintf("api: operation %s (%d) is declared twice", op.Name, op.Code))
	}
	op.Request, op.Result = reflect.TypeFor[Request](), reflect.TypeFor[Result]()
	op.RequestFields, op.ResultFields = fieldsOf(op.Request), fieldsOf(op.Result)
	opsByName[op.Name], opsByCode[op.Code] = &op, &op
	return Operation[Request, Result]{&op}
}

// Ops returns the operations that users may call, in the order of their codes.
func Ops() []*Op {
	return slices.DeleteFunc(AllOps(), (*Op).Internal)
}

// AllOps is [Ops] with the internal operations included.
func AllOps() []*Op {
	return slices.SortedFunc(maps.Values(opsByCode), func(a, b *Op) int { return cmp.Compare(a.Code, b.Code) })
}

// OpByCode returns the operation with that code, or nil.
func OpByCode(code uint16) *Op { return opsByCode[code] }

// OpByName returns the public operation of that name, or an error that
// suggests a near one.
func OpByName(name string) (*Op, error) {
	if op := opsByName[name]; op != nil && !op.Internal() {
		return op, nil
	}
	var names []string
	for _, op := range Ops() {
		names = append(names, op.Name)
	}
	return nil, ErrNotFound.With("there is no operation %s%s", Quote(name), Suggest(name, names))
}

// Internal reports whether the operation is plumbing, left off every surface.
func (op *Op) Internal() bool { return op.Doc == "" }

// Summary returns the first sentence of the operation's documentation.
func (op *Op) Summary() string {
	for i := 1; i < len(op.Doc); i++ {
		if op.Doc[i-1] == '.' && op.Doc[i] == ' ' {
			return op.Doc[:i]
		}
	}
	return op.Doc
}

// NewRequest returns a pointer to an empty request.
func (op *Op) NewRequest() any { return reflect.New(op.Request).Interface() }

// NewResult returns a pointer to an empty result.
func (op *Op) NewResult() any { return reflect.New(op.Result).Interface() }

// Wait returns how long the request (a pointer) asks to wait.
func (op *Op) Wait(request any) time.Duration {
	if f := op.RequestFields().wait; f != nil {
		return time.Duration(f.In(reflect.ValueOf(request).Elem()).Int())
	}
	return 0
}

// Outcome is implemented by results that can report a lost race, a lost lease
// or a wait that timed out. None of those is an error.
type Outcome interface{ Lost() bool }

// Lost reports whether a result of the operation is a loss.
func (op *Op) Lost(result any) bool {
	outcome, ok := result.(Outcome)
	return ok && !op.Uncontested && outcome.Lost()
}

// Continued is implemented by a request whose wait is a second call, which the
// client makes. Then is given the first result and returns that call, which has
// the same result type, or nil if there is nothing to wait for.
type Continued interface {
	Then(result any) (*Op, any)
}
