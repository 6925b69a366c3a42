package main

import (
	"reflect"

	"github.com/spf13/cobra"

	"github.com/quorate/quorate/api"
)

func init() {
	shows(api.OpExplainTask, showExplanation)
	for _, op := range []*api.Op{api.OpPruneTasks.Op, api.OpPruneRecords.Op, api.OpPruneActions.Op} {
		register(op.CLI, func(a *app) *cobra.Command { return a.pruneCommand(op) })
	}
}

func showExplanation(a *app, e api.Explanation) {
	a.printf("%s", e.Summary)
	for _, o := range e.Obstacles {
		a.printf("- %s\n  To free it: %s", o.Reason, o.Remedy)
	}
}

// pruneCommand repeats an operation that prunes a batch at a time until it is through.
func (a *app) pruneCommand(op *api.Op) *cobra.Command {
	c := a.operation(op)
	c.RunE = func(cmd *cobra.Command, args []string) error {
		call, err := c.call(args)
		if err != nil {
			return err
		}
		cluster, err := a.client()
		if err != nil {
			return err
		}
		cursor := op.RequestFields().Field("cursor").In(reflect.ValueOf(call.Request).Elem())
		var total api.Pruned
		for more := true; more; {
			var batch api.Pruned
			if err := cluster.Execute(cmd.Context(), call, &batch); err != nil {
				return err
			}
			total.Pruned, total.Kept = total.Pruned+batch.Pruned, append(total.Kept, batch.Kept...)
			if more = batch.NextCursor != ""; more {
				a.progressf("%d so far", total.Pruned)
			}
			cursor.SetString(batch.NextCursor)
			call.IdempotencyKey = "" // it named the first batch
		}
		a.show(total)
		return nil
	}
	return c.Command
}
