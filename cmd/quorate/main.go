// Command quorate is a node of a Quorate cluster, its command line and its MCP bridge.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/quorate/quorate/api"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process
	a := &app{in: os.Stdin, out: os.Stdout, err: os.Stderr}
	os.Exit(a.run(ctx, os.Args[1:]))
}

// exitCode ends a command that has said all that it has to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// The exit codes other than 0.
const (
	exitError exitCode = 1
	exitUsage exitCode = 2
	exitLost  exitCode = 3 // a race or a lease was lost, or a wait timed out
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// run carries out one command line and returns its exit code.
func (a *app) run(ctx context.Context, args []string) int {
	defer a.close()
	first := ""
	if len(args) > 0 {
		first = args[0]
	}
	root := a.commands(first)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if e, ok := errors.AsType[*api.Error](err); ok && a.json {
		a.printJSON(api.Failure{Error: e})
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) && !errors.Is(err, api.ErrOutcomeUnknown) {
		err = errors.New("interrupted")
	}
	a.notef("quorate: %v", err)
	if _, ok := errors.AsType[usageError](err); ok || !a.started {
		a.notef("See: %s --help", cmd.CommandPath())
		return int(exitUsage)
	}
	if errors.Is(err, api.ErrLeaseLost) {
		return int(exitLost)
	}
	return int(exitError)
}
