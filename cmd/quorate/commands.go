package main

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/quorate/quorate/api"
)

var handWritten = map[string]func(*app) *cobra.Command{}

// register adds a command under its words, such as "task import", in place of the one that
// an operation with those words would get. The command's Use starts with the last word.
func register(words string, build func(*app) *cobra.Command) { handWritten[words] = build }

// commands returns the command line's tree. If first is one of its top words, it has only what
// is under that, as building all of it would take a quarter of a call's time.
func (a *app) commands(first string) *cobra.Command {
	root := &cobra.Command{
		Use: "quorate", Version: api.Version(), SilenceErrors: true, SilenceUsage: true,
		Long: "Quorate decides who may do what across the machines of an agent fleet.\n\n" +
			"Exit codes: 0 done; 1 error; 2 bad usage; 3 the race or the lease is lost, or the wait timed out.",
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
				return err
			}
			a.started = true
			return nil
		},
	}
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.err)
	a.commonFlags(root.PersistentFlags())
	builders := maps.Clone(handWritten)
	for _, op := range api.Ops() {
		if op.CLI != "" && builders[op.CLI] == nil {
			builders[op.CLI] = func(a *app) *cobra.Command { return a.operation(op).Command }
		}
	}
	made := map[string]*cobra.Command{"": root}
	all := slices.Sorted(maps.Keys(builders)) // a parent sorts before its children
	elsewhere := func(words string) bool { return words != first && !strings.HasPrefix(words, first+" ") }
	if under := slices.DeleteFunc(slices.Clone(all), elsewhere); len(under) > 0 {
		all = under
	}
	for _, words := range all {
		made[words] = builders[words](a)
		parentOf(words, made).AddCommand(made[words])
	}
	arrange(root)
	return root
}

func (a *app) commonFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&a.config.Addresses, "addr", nil, "nodes to call, as `host:port`,… (QUORATE_ADDR)")
	flags.StringVar(&a.config.Token, "token", "", "the bearer token (QUORATE_TOKEN)")
	flags.StringVar(&a.config.Agent, "agent", "", "the agent to act as (QUORATE_AGENT)")
	flags.StringVar(&a.config.Project, "project", "", "the project (QUORATE_PROJECT, or a .quorate file)")
	flags.StringVar(&a.config.DataDir, "data-dir", "", "a node's data `folder` on this machine (QUORATE_DATA_DIR)")
	flags.DurationVar(&a.config.Timeout, "timeout", 0, "how long to keep trying when the cluster does not answer (default 10s)")
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
}

func parentOf(words string, made map[string]*cobra.Command) *cobra.Command {
	path := words[:max(0, strings.LastIndexByte(words, ' '))]
	if made[path] == nil {
		made[path] = &cobra.Command{
			Use: path[strings.LastIndexByte(path, ' ')+1:], Short: nouns[path], Args: knownVerb, SuggestionsMinimumDistance: 2,
			RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		}
		made[path].FParseErrWhitelist.UnknownFlags = true // the unknown verb is the mistake
		parentOf(path, made).AddCommand(made[path])
	}
	return made[path]
}

func knownVerb(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return usagef("%s has no command %s%s", cmd.CommandPath(), api.Quote(args[0]), api.Suggest(args[0], verbs(cmd)))
}

func verbs(cmd *cobra.Command) (names []string) {
	for _, verb := range cmd.Commands() {
		names = append(names, verb.Name())
	}
	return names
}

// fromEnvironment gives each of the command's own flags that was not set the value
// of its variable: --peer-port has QUORATE_PEER_PORT.
func fromEnvironment(cmd *cobra.Command, _ []string) (err error) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		name := "QUORATE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !f.Changed && err == nil {
			if failure := cmd.Flags().Set(f.Name, value); failure != nil {
				err = usagef("%s: %w", name, failure)
			}
		}
	})
	return err
}
