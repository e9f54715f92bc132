package review

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/moltenhub-app/moltenhub/testbed/check"
)

const validAnswer = `{"verdict": "findings", "summary": "One fault.", "good": ["Small."], "unread": [], "findings": [
	{"id": null, "severity": "high", "path": "stats/mean.go", "start_line": null, "line": 7, "title": "Division by zero",
	 "problem": "An empty slice panics.", "evidence": "Ran it.", "replacement": "\treturn 0", "reverses": null}],
	"earlier": [{"id": "MH1", "state": "fixed", "reason": "Gone."}]}`

func answerWith(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(validAnswer) }

func TestParse(t *testing.T) {
	t.Parallel()
	want := Answer{
		Findings, "One fault.", []string{"Small."}, []string{},
		[]Finding{{Severity: High, Path: "stats/mean.go", Line: 7, Title: "Division by zero", Problem: "An empty slice panics.", Evidence: "Ran it.", Replacement: "\treturn 0"}},
		[]Ruling{{"MH1", Fixed, "Gone."}},
	}
	for _, text := range []string{
		validAnswer,
		string(check.Sure(json.Marshal(want))),
		answerWith("stats/", "./stats//"),
		answerWith("stats/", "/task/repo/stats/"),
		answerWith(`"start_line": null`, `"start_line": 7`),
		answerWith(`"start_line": null, "line": 7`, `"start_line": 7, "line": null`),
		answerWith("high", "High", "MH1", "mh1", "Division by", `Division\n by`, `"unread": []`, `"unread": [" "]`, "\n", "\r\n"),
	} {
		got, err := Parse(text)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s\nerror %v, answer (-want +got):\n%s", text, err, diff)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                                       "not the JSON object",
		"Looks good to me.":                      "not the JSON object",
		validAnswer[:80]:                         "not the JSON object",
		validAnswer + "}":                        "goes on after",
		"[]":                                     "the answer cannot be a JSON array",
		"null":                                   `verdict is ""`,
		`{"summary": "x"}`:                       `verdict is ""`,
		`{"verdict": "approve", "summary": "x"}`: `verdict is "approve"`,
		`{"verdict": "clean"}`:                   "summary is missing",
		`{"verdict": "clean", "summary": "x", "issues": [1]}`:                             `unknown field "issues"`,
		`{"verdict": "findings", "summary": "x"}`:                                         "lists no open finding",
		`{"verdict": "clean", "summary": "x", "earlier": [{"id": "a", "state": "open"}]}`: "the verdict is clean, but",
		answerWith(`"verdict": "findings"`, `"verdict": "clean"`):                         "the verdict is clean, but",
		answerWith(`"id": null`, `"id": "MH1"`):                                           "both fixed and open",
		answerWith("fixed", "dismissed"):                                                  "earlier[0]: state is",
		answerWith("high", "urgent"):                                                      "findings[0]: severity is",
		answerWith("stats/", "../"):                                                       "not relative",
		answerWith("stats/", "/etc/"):                                                     "not relative",
		answerWith("7", "-7"):                                                             "not a range",
		answerWith("7", `"7"`):                                                            "line cannot be a JSON string",
		answerWith(`"start_line": null`, `"start_line": 8`):                               "not a range",
		answerWith("Division by zero", " "):                                               "title is missing",
		answerWith("Ran it.", strings.Repeat("x", maxText+1)):                             "evidence is longer",
		answerWith("Ran it.", strings.Repeat("x", maxAnswer)):                             "the answer is longer",
		answerWith(`"findings": [`, `"findings": [`+strings.Repeat("{},", maxFindings)):   "findings has more than 50",
	} {
		if got, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) || got.Verdict != "" {
			t.Errorf("%.100q: got %q, %v; want %q", text, got.Verdict, err, want)
		}
	}
}

func TestSchemaIsStrictAndFitsAnswer(t *testing.T) {
	t.Parallel()
	type schema struct {
		AdditionalProperties *bool
		Required             []string
		Properties           map[string]schema
		Items                *schema
	}
	var compare func(reflect.Type, schema)
	compare = func(typ reflect.Type, s schema) {
		var names []string
		for field := range typ.Fields() {
			name := field.Tag.Get("json")
			names = append(names, name)
			if field.Type.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct {
				compare(field.Type.Elem(), *s.Properties[name].Items)
			}
		}
		slices.Sort(names)
		slices.Sort(s.Required)
		if !slices.Equal(names, s.Required) || !slices.Equal(names, slices.Sorted(maps.Keys(s.Properties))) || s.AdditionalProperties == nil || *s.AdditionalProperties {
			t.Errorf("the schema of %v must have and require exactly %v", typ, names)
		}
	}
	var root schema
	check.OK(t, json.Unmarshal([]byte(Schema), &root))
	compare(reflect.TypeFor[Answer](), root)

	compiler := jsonschema.NewCompiler()
	check.OK(t, compiler.AddResource("answer.json", check.Sure(jsonschema.UnmarshalJSON(strings.NewReader(Schema)))))
	if err := compiler.MustCompile("answer.json").Validate(check.Sure(jsonschema.UnmarshalJSON(strings.NewReader(validAnswer)))); err != nil {
		t.Error(err)
	}
}
