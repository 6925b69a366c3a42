package mcp

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/quorate/quorate/api"
)

func toolNames(t *testing.T, sets string) (names []string) {
	s, err := ParseSets(sets)
	if err != nil {
		t.Fatal(err)
	}
	for _, tool := range s.tools() {
		names = append(names, tool.Name)
	}
	return names
}

func TestTheCoreSetFitsItsBudget(t *testing.T) {
	tools := Sets{}.tools()
	definitions, err := json.Marshal(tools)
	t.Logf("%d tools, %d bytes", len(tools), len(definitions))
	if err != nil || len(tools) > 16 || len(definitions) > 12_000 {
		t.Errorf("%d tools and %d bytes (%v) are over 16 tools or 12,000 bytes: shorten a doc, or name the tool's everydayFields", len(tools), len(definitions), err)
	}
}

func TestSetsHaveWhatTheirUsersNeed(t *testing.T) {
	for sets, wanted := range map[string]string{
		"": `join_session get_briefing create_thread create_task claim_task renew_lease release_task claim_resource renew_resource release_resource
			send_message poll_messages ack_messages wait_for_mention`,
		"radio": `create_thread send_message poll_messages ack_messages wait_for_mention join_session claim_task renew_lease release_task worker_heartbeat
			complete_worker drop_tip tips tip_useful create_campaign invite_member join_campaign revoke_member publish_signal create_barrier arrive_barrier
			claim_resource renew_resource release_resource subscribe_thread poll_thread ack_thread ack_delivery protocol_health post_progress
			complete_assignment commit_result reveal_result moderate_tip stale_report register_watch close_watch cpg_think record_fact record_belief
			plan_session update_task replan start_workflow update_workflow register_worker record_structured_result import_fable_trace record_execution
			reflect resolve_contradiction cpg_query get_nodes`,
		"Core, governance": `join_session get_briefing submit_task finish_task approve_task reject_task write_report get_facts`,
	} {
		listed := toolNames(t, sets)
		for name := range strings.FieldsSeq(wanted) {
			if !slices.Contains(listed, name) {
				t.Errorf("the sets %q lack %s", sets, name)
			}
		}
	}
	if all := toolNames(t, "all,core"); len(all) != len(api.Ops()) {
		t.Errorf("all has %d of %d operations", len(all), len(api.Ops()))
	}
}

func TestEverydayFieldsExist(t *testing.T) {
	for op, fields := range everydayFields {
		for name := range strings.FieldsSeq(fields) {
			if op.RequestFields().Field(name) == nil {
				t.Errorf("%s has no field %s", op.Name, name)
			}
		}
	}
}

// One schema that a client rejects can cost the model every tool.
func TestSchemasKeepToWhatEveryClientAccepts(t *testing.T) {
	for _, tool := range append(Sets{allTools}.tools(), Sets{}.tools()...) {
		schema := tool.InputSchema.(*jsonschema.Schema)
		if !regexp.MustCompile(`^[a-z_]{1,40}$`).MatchString(tool.Name) || len(tool.Description) > 1024 || schema.Type != "object" {
			t.Errorf("%s: the name or the description is too long, or the root is no object", tool.Name)
		}
		checkSchema(t, tool.Name, schema)
	}
}

func checkSchema(t *testing.T, path string, s *jsonschema.Schema) {
	var keywords map[string]json.RawMessage
	if text, err := json.Marshal(s); err != nil || json.Unmarshal(text, &keywords) != nil {
		t.Fatalf("%s is %s (%v)", path, text, err)
	}
	for keyword := range keywords {
		if !slices.Contains(strings.Fields("type description properties required items enum format additionalProperties"), keyword) {
			t.Errorf("%s has the keyword %s", path, keyword)
		}
	}
	if s.Type == "" || s.Type == "array" && s.Items == nil || s.Enum != nil && s.Type != "string" || slices.Contains(s.Enum, "") {
		t.Errorf("%s lacks one type or its items, or has an enum that is not of words", path)
	}
	for _, name := range s.Required {
		if s.Properties[name] == nil {
			t.Errorf("%s requires %s, which it does not describe", path, name)
		}
	}
	for name, property := range s.Properties {
		if checkSchema(t, path+"."+name, property); property.Description == "" {
			t.Errorf("%s.%s has no description", path, name)
		}
	}
	for _, inner := range []*jsonschema.Schema{s.Items, s.AdditionalProperties} {
		if inner != nil {
			checkSchema(t, path+"[]", inner)
		}
	}
}
