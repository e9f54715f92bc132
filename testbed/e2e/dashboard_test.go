package e2e_test

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestTheDashboardFollowsATaskOnItsOwnPort(t *testing.T) {
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.2:0") // no other test takes ports there
	check.OK(t, err)
	dashboard, port := "http://"+free.Addr().String(), strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	free.Close()
	release := make(chan struct{})
	s := begin(t, scene{
		config: "dashboard: {address: 127.0.0.2, port: " + port + ", url: '" + dashboard + "'}\n",
		script: model.Always(append([]model.Step{model.Hold(release)}, fixes()...)...),
	})
	open := func(address string) *http.Response {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		s.must(err)
		request.Header.Set("Authorization", "Bearer "+s.AdminToken)
		response, err := http.DefaultClient.Do(request)
		s.must(err)
		return response
	}
	read := func(response *http.Response) string {
		t.Helper()
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		s.must(err)
		return string(text)
	}
	get := func(address string) string { return read(open(address)) } //nolint:bodyclose // read closes it
	for _, path := range []string{"/", "/login", "/api/tasks", "/metrics"} {
		contains(t, path+" on GitHub's port", get(s.URL()+path), "404 page not found")
	}

	s.command("/agent fix this")
	s.awaitComment(s.issue, dashboard+"/tasks/")
	page := regexp.MustCompile(`/tasks/\w+`).FindString(get(dashboard))
	stream := open(dashboard + "/live" + page) //nolint:bodyclose // as above
	close(release)

	contains(t, "the stream", read(stream), "event: append", "./test.sh", ">Done<", s.onlyPull().URL(), "event: end")
	contains(t, "the page", get(dashboard+page), "Sum subtracts", "./test.sh", "This is the summary of", "<span>publish</span>", "Tier 2")
	contains(t, "the diff", get(dashboard+page+"/diff"), "sum.sh", "-echo $(($1 - $2))", "+echo $(($1 + $2))", s.onlyPull().Head())
	contains(t, "the deliveries", get(dashboard+"/deliveries?state=done&repository=acme/widgets"), "issue_comment", page)
	contains(t, "the usage", get(dashboard+"/usage"), "acme/widgets", "1 open")
}
