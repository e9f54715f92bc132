package fakegithub

import (
	"net/http"
	"strings"
	"sync"
)

// routes lists every API operation that the fake serves, with what it needs.
var routes = sync.OnceValue(func() []route {
	const (
		metadata     = "metadata=read"
		readContents = "contents=read"
		readIssues   = "issues=read; pull_requests=read"
		writeIssues  = "issues=write; pull_requests=write"
		readChecks   = "checks=read"
		readActions  = "actions=read"
		readPulls    = "pull_requests=read"
		writePulls   = "pull_requests=write"
	)
	repo := func(operation, need string, handle handler) route {
		return on(strings.Replace(operation, " ", " /repos/{owner}/{repo}", 1), need, handle)
	}
	return []route{
		on("GET /app", needJWT, getApp),
		on("POST /app-manifests/{code}/conversions", needNothing, convertManifest),
		on("GET /app/hook/deliveries", needJWT, listDeliveries),
		on("GET /app/hook/deliveries/{delivery_id}", needJWT, getDelivery),
		on("GET /app/installations", needJWT, listInstallations),
		on("POST /app/installations/{installation_id}/access_tokens", needJWT, with(createToken)),
		on("DELETE /installation/token", needToken, revokeToken),
		on("GET /installation/repositories", needToken, listInstalledRepos),
		on("GET /orgs/{org}/teams/{team_slug}/memberships/{username}", needToken, getTeamMembership),
		on("GET /search/issues", needToken, searchIssues),
		on("GET /user", needToken, getViewer),
		on("GET /user/repos", needToken, listOwnRepos),
		on("GET /user/installations", needToken, listUserInstallations),
		on("GET /user/installations/{installation_id}/repositories", needToken, listUserRepos),
		on("GET /users/{username}", needNothing, getUser),

		on("GET /repos/{owner}/{repo}", metadata, getRepo),
		repo("GET /installation", needJWT, getInstallation),
		repo("GET /collaborators/{username}/permission", metadata, getPermission),
		repo("GET /contents/{path}", readContents, getContents),
		repo("GET /branches", readContents, listBranches),
		repo("GET /branches/{branch}", readContents, getBranch),
		repo("GET /rules/branches/{branch}", metadata, listRules),
		repo("POST /git/blobs", "contents=write", with(createBlob)),
		repo("POST /git/trees", "contents=write", with(createTree)),
		repo("POST /git/commits", "contents=write", with(createCommit)),

		repo("POST /issues", "issues=write", with(createIssue)),
		repo("GET /issues/{issue_number}", readIssues, getIssue),
		repo("PATCH /issues/{issue_number}", writeIssues, with(editIssue)),
		repo("GET /issues/{issue_number}/labels", readIssues, listLabels),
		repo("POST /issues/{issue_number}/labels", writeIssues, addLabels),
		repo("DELETE /issues/{issue_number}/labels/{name}", writeIssues, removeLabel),
		repo("POST /issues/{issue_number}/reactions", writeIssues, with(react)),
		repo("GET /issues/{issue_number}/comments", readIssues, listComments),
		repo("POST /issues/{issue_number}/comments", writeIssues, with(createComment)),
		repo("GET /issues/comments/{comment_id}", readIssues, getComment),
		repo("PATCH /issues/comments/{comment_id}", writeIssues, with(editComment)),
		repo("DELETE /issues/comments/{comment_id}", writeIssues, deleteComment),
		repo("POST /issues/comments/{comment_id}/reactions", writeIssues, with(react)),

		repo("GET /pulls", readPulls, listPulls),
		repo("POST /pulls", writePulls, with(createPull)),
		repo("GET /pulls/{pull_number}", readPulls, getPull),
		repo("PATCH /pulls/{pull_number}", writePulls, with(editPull)),
		repo("PUT /pulls/{pull_number}/merge", "contents=write", with(mergePull)),

		repo("GET /pulls/{pull_number}/reviews", readPulls, listReviews),
		repo("POST /pulls/{pull_number}/reviews", writePulls, with(createReview)),
		repo("GET /pulls/{pull_number}/reviews/{review_id}", readPulls, getReview),
		repo("PUT /pulls/{pull_number}/reviews/{review_id}", writePulls, with(editReview)),
		repo("GET /pulls/{pull_number}/reviews/{review_id}/comments", readPulls, listCommentsOfReview),
		repo("GET /pulls/{pull_number}/comments", readPulls, listReviewComments),
		repo("POST /pulls/{pull_number}/comments", writePulls, with(createReviewComment)),
		repo("POST /pulls/{pull_number}/comments/{comment_id}/replies", writePulls, with(createReply)),
		repo("GET /pulls/comments/{comment_id}", readPulls, getComment),
		repo("PATCH /pulls/comments/{comment_id}", writePulls, with(editComment)),
		repo("DELETE /pulls/comments/{comment_id}", writePulls, deleteComment),
		repo("POST /pulls/comments/{comment_id}/reactions", writePulls, with(react)),
		repo("GET /pulls/{pull_number}/requested_reviewers", readPulls, listReviewers),
		repo("POST /pulls/{pull_number}/requested_reviewers", writePulls, with(requestReviewers)),
		repo("DELETE /pulls/{pull_number}/requested_reviewers", writePulls, with(removeReviewers)),
		on("POST /graphql", needToken, with(serveGraphQL)),

		repo("POST /check-runs", "checks=write", with(createCheckRun)),
		repo("GET /check-runs/{check_run_id}", readChecks, getCheckRun),
		repo("PATCH /check-runs/{check_run_id}", "checks=write", with(updateCheckRun)),
		repo("GET /check-runs/{check_run_id}/annotations", readChecks, listAnnotations),
		repo("GET /commits/{ref}/check-runs", readChecks, listCheckRuns),
		repo("GET /commits/{ref}/check-suites", readChecks, listCheckSuites),
		repo("GET /commits/{ref}/status", "statuses=read", getCombinedStatus),

		repo("GET /actions/runs", readActions, listWorkflowRuns),
		repo("GET /actions/runs/{run_id}", readActions, getWorkflowRun),
		repo("GET /actions/runs/{run_id}/jobs", readActions, listJobs),
		repo("POST /actions/runs/{run_id}/rerun-failed-jobs", "actions=write", rerunFailedJobs),
		repo("GET /actions/jobs/{job_id}", readActions, getJob),
		repo("GET /actions/jobs/{job_id}/logs", readActions, redirectToLog),
		repo("POST /actions/jobs/{job_id}/rerun", "actions=write", rerunJob),
	}
})

// serveWeb answers on the web host, which serves git, logins, uploads and job logs.
func (s *Server) serveWeb(w http.ResponseWriter, r *http.Request) {
	if m := gitPath.FindStringSubmatch(r.URL.Path); m != nil {
		s.serveGit(w, r, m[1], m[2], m[3])
		return
	}
	if s.serveOAuth(w, r) || s.serveRegistration(w, r) || s.serveAssets(w, r) {
		return
	}
	if key, found := strings.CutPrefix(r.URL.Path, logsPath); found {
		s.serveLog(w, r, key)
		return
	}
	defer s.write()()
	s.problemf("unknown route on the web host: %s %s", r.Method, r.URL.Path)
	http.NotFound(w, r)
}
