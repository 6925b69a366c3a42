package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/quorate/quorate/api"
)

//go:embed stories.txt
var storyText string

// line is one call of a story.
type line struct {
	text    string
	agent   string
	op      *api.Op
	fields  []string
	refused bool
}

// readStories fails if a declared operation is in none of them.
func readStories(text string) (stories [][]line, err error) {
	missing := api.Ops()
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		var story []line
		for text := range strings.Lines(paragraph) {
			call, refused := strings.CutSuffix(strings.TrimSpace(text), " !")
			words := strings.Fields(call)
			if len(words) < 2 || strings.HasPrefix(call, "#") {
				continue
			}
			op, err := api.OpByName(words[1])
			if err != nil {
				return nil, err
			}
			story = append(story, line{call, words[0], op, words[2:], refused})
			missing = slices.DeleteFunc(missing, func(other *api.Op) bool { return other == op })
		}
		stories = append(stories, story)
	}
	for _, op := range missing {
		err = fmt.Errorf("stories.txt never calls %s, one of %d that it leaves out", op.Name, len(missing))
	}
	return stories, err
}

// memory has the last value of each field that a story has met.
type memory map[string]string

// note remembers a struct's values, and those of the first item of its lists.
func (m memory) note(v reflect.Value) {
	for _, f := range api.StructOf(v.Type()).Fields {
		switch value := reflect.Indirect(f.In(v)); {
		case !value.IsValid() || value.IsZero():
		case f.Shape == api.String || f.Shape == api.Integer:
			m[f.Name] = fmt.Sprint(value)
		case f.Name == "nodes" && value.Len() > 0:
			m.note(value.Index(0))
		}
	}
}

func (m memory) call(l line) (api.Call, error) {
	call := api.Call{Op: l.op, Request: l.op.NewRequest(), Identity: api.Identity{Agent: l.agent}}
	request, given := l.op.RequestFields(), slices.Clone(l.fields)
	for _, f := range request.Fields {
		if f.Required && !slices.ContainsFunc(l.fields, func(word string) bool { return strings.HasPrefix(word, f.Name+"=") }) {
			given = append(given, f.Name)
		}
	}
	for _, word := range given {
		name, value, hasValue := strings.Cut(word, "=")
		if value = os.Expand(value, func(name string) string { return m[name] }); !hasValue {
			value = m[name]
		}
		if f := request.Field(name); name == "binding_token" {
			call.BindingToken = value
		} else if f == nil {
			return call, fmt.Errorf("there is no field %s", name)
		} else if err := f.SetText(call.Request, value); err != nil {
			return call, err
		}
	}
	m.note(reflect.ValueOf(call.Request).Elem())
	return call, nil
}

// tell makes a story's calls through the executor that each is given, and reports how long each took.
func tell(ctx context.Context, story []line, through func(line) api.Executor, timed func(time.Duration)) error {
	m := memory{"n": fmt.Sprint(names.Add(1))}
	for _, l := range story {
		call, err := m.call(l)
		if err != nil {
			return fmt.Errorf("%s: %w", l.text, err)
		}
		result, began := l.op.NewResult(), time.Now()
		err = through(l).Execute(ctx, call, result)
		timed(time.Since(began))
		if (err != nil) != l.refused || err == nil && l.op.Lost(result) {
			return fmt.Errorf("%s: %s (error: %v)", l.text, api.EncodeJSON(result), err) //nolint:errorlint // it may be nil
		}
		m.note(reflect.ValueOf(result).Elem())
	}
	return nil
}
