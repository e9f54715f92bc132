package review_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/review"
)

func FuzzParse(f *testing.F) {
	f.Add(`{"verdict":"clean","summary":"s","good":["g"],"unread":["/task/repo/a"],"findings":[],"earlier":[{"id":"mh1","state":"fixed","reason":"r"}]}`)
	f.Add(`{"verdict":"Findings","summary":"s","findings":[{"id":null,"severity":"HIGH","path":"./a/../b","start_line":2,"line":3,"title":"t","problem":"p","evidence":"e","replacement":"","reverses":null}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		answer, err := review.Parse(text)
		if err != nil {
			return
		}
		if !json.Valid([]byte(text)) {
			t.Errorf("%q is accepted, and is not JSON", text)
		}
		for _, finding := range answer.Findings {
			if finding.Path != "" && !filepath.IsLocal(finding.Path) || finding.StartLine < 0 || finding.StartLine > finding.Line || finding.Title == "" {
				t.Errorf("%q gives a finding that cannot be posted: %+v", text, finding)
			}
		}
	})
}
