package main

import (
	"strings"
	"testing"
)

func TestHelpListsEachCommandOnce(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	if code := (&app{out: &out, err: &out}).run(t.Context(), []string{"--help"}); code != 0 {
		t.Fatalf("the exit code is %d:\n%s", code, &out)
	}
	for _, cmd := range new(app).commands("").Commands() {
		if n := strings.Count(out.String(), "\n  "+cmd.Name()+" "); !cmd.Hidden && (n != 1 || cmd.GroupID == "" || cmd.Short == "") {
			t.Errorf("%s is listed %d times, under %q, as %q", cmd.Name(), n, cmd.GroupID, cmd.Short)
		}
	}
}
