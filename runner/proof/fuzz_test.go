package proof

import (
	"slices"
	"testing"
)

func FuzzResults(f *testing.F) {
	f.Add([]byte(`<testsuites><testsuite name="a"><testcase name="adds" classname="sum"><failure message="no"/></testcase></testsuite></testsuites>`))
	f.Add([]byte(`{"testResults":[{"status":"failed","message":"m","assertionResults":[{"ancestorTitles":["a"],"title":"adds","status":"passed"}]}]}`))
	f.Add([]byte(`{"Action":"output","Test":"adds/b","Output":"x"}` + "\n" + `{"Action":"fail","Test":"adds/b"}` + "\n" + `{"Action":"build-fail"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, format := range []format{readJUnit, readJest, readGo} {
			suite := Suite{Path: "sum_test", Names: []string{"adds"}, format: format}
			same := suite.Read(Run{}, data)
			findings := suite.Judge(same, &same)
			if len(findings) == 0 || slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == Shows }) {
				t.Errorf("%q on both sides gives %+v, want findings that prove nothing", data, findings)
			}
		}
	})
}
