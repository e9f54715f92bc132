package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

// patience is enough for a live model.
const patience = 30 * time.Minute

// tell plays the people and prints what they see. With the scripted model the
// outcome is known, and any other is an error.
func tell(ctx context.Context, gh *fakegithub.Server, files fakegithub.Files, scripted bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	repo, err := gh.CreateRepo(fakegithub.RepoOptions{Name: "stats", Files: files})
	if err != nil {
		return err
	}
	maintainer := repo.Collaborator("maintainer", fakegithub.Write)
	repo.SetCI(
		fakegithub.Job{Name: "test", Run: "node --test"},
		fakegithub.Job{Name: "changelog", PullsOnly: true, Run: `grep -qE 'median|mean' CHANGELOG.md || { echo "::error::Add a line on this change to CHANGELOG.md."; exit 1; }`},
	)
	if err := gh.WaitFor(ctx, func() bool { return repo.CheckRun("main", "test").State().Conclusion != "" }); err != nil {
		return err
	}

	heading("1. A test fails on main, and a maintainer comments: /agent fix this")
	fmt.Println("  CI on main:", repo.CheckRun("main", "test").State().Conclusion)
	issue := repo.OpenIssue(maintainer, "median is wrong for numbers above 9", "median([9, 10, 100]) gives 100, and the tests fail.")
	issue.Comment(maintainer, "/agent fix this")
	status, err := follow(ctx, gh, issue)
	if err != nil {
		return err
	}
	if len(repo.Pulls()) == 0 {
		return errors.New("no pull request was opened")
	}
	pull := repo.Pulls()[0]
	heading("2. The pull request: " + pull.Title())
	quote(pull.Body())
	heading("3. Its commits, and what CI said of each")
	var verdicts []string
	for _, commit := range slices.Backward(pull.Commits()) {
		verdict := "green"
		for _, job := range []string{"test", "changelog"} {
			if repo.CheckRun(commit.SHA, job).State().Conclusion != "success" {
				verdict = "red"
			}
		}
		subject, _, _ := strings.Cut(commit.Message, "\n")
		fmt.Printf("  %.7s  %-5s  %s\n", commit.SHA, verdict, subject)
		verdicts = append(verdicts, verdict)
	}
	heading("4. Its reviews")
	showReviews(pull)

	heading("5. A contributor opens a pull request, and the maintainer asks the moltenhub team for a review")
	theirs := repo.OpenPull(repo.Collaborator("contributor", fakegithub.Write), fakegithub.PullOptions{Title: "Add mean", Files: fakegithub.Files{
		"mean.js": "export function mean(values) {\n  return values.reduce((sum, value) => sum + value) / values.length;\n}\n",
	}})
	theirs.RequestReview(maintainer, gh.Team("moltenhub"))
	if _, err := follow(ctx, gh, theirs.Issue); err != nil {
		return err
	}
	showReviews(theirs)

	got := fmt.Sprintf("done=%t proven=%t ci=%v reviews=%d+%d", strings.HasPrefix(status, "**Done."), strings.Contains(pull.Body(), "Proven"),
		verdicts, len(pull.BotReviews()), len(theirs.BotReviews()))
	if want := "done=true proven=true ci=[red green green] reviews=2+1"; scripted && got != want {
		return fmt.Errorf("the story came out as %s, not %s", got, want)
	}
	if problems := gh.Problems(); len(problems) > 0 {
		return fmt.Errorf("the fake GitHub objects: %s", strings.Join(problems, "; "))
	}
	return nil
}

// follow prints the first line of each version of a status comment, and then
// the last version whole.
func follow(ctx context.Context, gh *fakegithub.Server, issue *fakegithub.Issue) (body string, err error) {
	for shown := ""; body == "" || strings.Contains(body, "`/agent stop` ends it"); {
		previous := body
		err := gh.WaitFor(ctx, func() bool {
			if comments := issue.BotComments(); len(comments) > 0 {
				body = comments[0].Body()
			}
			return body != previous
		})
		if err != nil {
			return "", err
		}
		if line, _, _ := strings.Cut(body, "\n"); line != shown {
			fmt.Println("  status:", line)
			shown = line
		}
	}
	quote(body)
	return body, nil
}

func showReviews(pull *fakegithub.Pull) {
	for _, review := range pull.BotReviews() {
		quote(review.Body)
		for _, thread := range review.Threads {
			state := "open"
			if thread.ResolvedBy() != nil {
				state = "resolved"
			}
			fmt.Printf("\n  On %s, line %d (%s):\n", thread.Path, thread.Line, state)
			quote(thread.Body)
		}
	}
}

func heading(text string) { fmt.Printf("\n%s\n", text) }

var (
	folded = regexp.MustCompile(`(?s)<details><summary>(.*?)</summary>.*?</details>`)
	markup = regexp.MustCompile(`<!--.*?-->|</?sub>`)
)

// quote prints a comment as GitHub first shows it, with its details folded.
func quote(body string) {
	fmt.Println()
	shown := markup.ReplaceAllString(folded.ReplaceAllString(body, "▸ $1"), "")
	for line := range strings.Lines(strings.TrimSpace(shown) + "\n") {
		fmt.Print("  | ", line)
	}
}
