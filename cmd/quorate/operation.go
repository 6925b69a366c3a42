package main

import (
	"context"
	"errors"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/client/hostfacts"
	"github.com/quorate/quorate/client/worktree"
)

var displays = map[*api.Op]func(a *app, result any){}

// shows has fn print an operation's result for people, in place of [app.show].
func shows[Request, Result any](op api.Operation[Request, Result], fn func(*app, Result)) {
	displays[op.Op] = func(a *app, result any) { fn(a, *result.(*Result)) }
}

// opCommand is the command that an operation's declaration gives.
type opCommand struct {
	*cobra.Command
	app   *app
	op    *api.Op
	args  []*api.Field
	given []*fieldFlag
	input string
}

// operation returns an operation's command. A hand-written one can start from it.
func (a *app) operation(op *api.Op) *opCommand {
	c := &opCommand{app: a, op: op, Command: &cobra.Command{
		Use: op.CLI[strings.LastIndexByte(op.CLI, ' ')+1:], Short: strings.TrimSuffix(op.Summary(), "."), Long: wrap(op.Doc),
		ValidArgsFunction: cobra.NoFileCompletions,
	}}
	for _, f := range op.RequestFields().Fields {
		c.addFlag(f, false)
		if f.Arg {
			c.args = append(c.args, f)
			c.Use += " " + placeholder(f)
		}
	}
	for _, f := range op.OptionFields() {
		c.addFlag(f, true)
	}
	if len(op.RequestFields().Fields) > 0 && c.Flags().Lookup("input") == nil {
		c.Flags().StringVar(&c.input, "input", "", "Read the request from a JSON `file` (- for standard input); flags add to it.")
	}
	c.acceptSpellings()
	c.Args = cobra.ArbitraryArgs
	c.RunE = func(cmd *cobra.Command, args []string) error {
		call, err := c.call(args)
		if err != nil {
			return err
		}
		return a.execute(cmd.Context(), call)
	}
	return c
}

func placeholder(f *api.Field) string {
	name := strings.ToUpper(f.Name)
	if f.Shape == api.List {
		name += "…"
	}
	if f.Required {
		return name
	}
	return "[" + name + "]"
}

// call builds the call that the command line asks for.
func (c *opCommand) call(args []string) (api.Call, error) {
	call := api.Call{Op: c.op, Request: c.op.NewRequest()}
	if c.input != "" {
		text, err := c.app.read(c.input)
		if err != nil {
			return call, err
		}
		if call, err = c.op.DecodeCall(text, api.Strict); err != nil {
			return call, err
		}
	}
	if err := c.fill(&call, args); err != nil {
		return call, usageError{err}
	}
	if err := worktree.Anchor(".", call.Request); err != nil {
		return call, err
	}
	err := api.Validate(call.Request)
	if errors.Is(err, api.ErrInvalid) {
		err = usageError{err}
	}
	return call, err
}

func (c *opCommand) fill(call *api.Call, args []string) error {
	for i, text := range args {
		last := len(c.args) - 1
		if last < 0 || i > last && c.args[last].Shape != api.List {
			return errors.New("unexpected argument " + api.Quote(text))
		}
		f := c.args[min(i, last)]
		if f.Shape != api.List && c.Flags().Changed(flagName(f)) {
			return errors.New("give " + f.Name + " as an argument or as a flag, not both")
		}
		if err := setField(f, call.Request, text); err != nil {
			return err
		}
	}
	for _, flag := range c.given {
		target := call.Request
		if flag.option {
			target = &call.Options
		}
		for _, text := range flag.texts {
			if err := setField(flag.Field, target, text); err != nil {
				return err
			}
		}
	}
	if wait := c.op.RequestFields().Field("wait_seconds"); wait != nil && c.Name() == "wait" && c.input == "" && !c.Flags().Changed("wait") {
		wait.In(reflect.ValueOf(call.Request).Elem()).SetInt(int64(api.MaxWait))
	}
	return nil
}

// setField refuses an empty id. From an unset shell variable, it would quietly mean "any".
func setField(f *api.Field, target any, text string) error {
	if text == "" && f.Shape == api.String && (f.ID || f.Arg) {
		return api.ErrInvalid.With("%s is empty", f.Name)
	}
	return f.SetText(target, text)
}

// execute makes a call and prints its result.
func (a *app) execute(ctx context.Context, call api.Call) error {
	c, err := a.client()
	if err != nil {
		return err
	}
	if err := hostfacts.Add(ctx, c, ".", call); err != nil {
		return err
	}
	result := call.Op.NewResult()
	if err := c.Execute(ctx, call, result); err != nil {
		return err
	}
	if display := displays[call.Op]; display != nil && !a.json {
		display(a, result)
	} else {
		a.show(result)
	}
	if call.Op.Lost(result) {
		return exitLost
	}
	return nil
}
