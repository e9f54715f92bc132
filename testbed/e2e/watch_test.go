package e2e_test

import (
	"fmt"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestReviewWatch(t *testing.T) {
	s := begin(t, scene{noServer: true, script: model.Always(reports()...), config: "review_watch: {poll: 5s, response_mode: caveman-lite}"})
	watched := s.repo.Collaborator("watched", fakegithub.Write)
	pull := s.proposal()
	pull.RequestReview(s.maintainer, watched)
	s.repo.OpenPull(s.maintainer, fakegithub.PullOptions{Title: "Unasked", Branch: "other", Files: fakegithub.Files{"new": "new"}})
	s.AddEnv("GH_TOKEN=" + s.GitHub.PersonalToken(watched))
	s.start()

	s.await("a review", func() bool { return len(pull.BotReviews()) == 1 })
	contains(t, "what the reviewer saw", s.turns()[0].Transcript, "as the maintainer who will have to live with it", "no filler")
	passes := s.GitHub.Traffic.Count("GET /search/issues")
	s.until("a whole further pass", func() bool { return s.GitHub.Traffic.Count("GET /search/issues") >= passes+2 })
	equal(t, "tasks for one head", len(s.tasks()), 1)

	pull.Push(s.maintainer, fakegithub.Commit{Files: fakegithub.Files{"more": "more"}})
	s.await("a review of the new head", func() bool { return len(pull.BotReviews()) == 2 })
	equal(t, "the tasks' source", fmt.Sprint(s.tasks()[0].Source), "watch")
}

func TestReviewWatchWithoutAnApp(t *testing.T) {
	s := begin(t, scene{noServer: true, env: withoutApp(), settings: noGrace, script: model.Always(reports(nthFault(1))...)})
	watched := s.repo.Collaborator("watched", fakegithub.Write)
	pull := s.proposal()
	pull.RequestReview(s.maintainer, watched)
	s.AddEnv("GH_TOKEN=" + s.GitHub.PersonalToken(watched))
	s.must(s.StartAs(t.Context(), "hub"))

	s.until("the review's end", func() bool { tasks := s.tasks(); return len(tasks) == 1 && tasks[0].Status.Ended() })
	equal(t, "the task's status", fmt.Sprint(s.tasks()[0].Status), "done")
	if reviews := pull.Reviews(); len(reviews) != 1 || reviews[0].Author != watched {
		t.Errorf("got %d reviews, want one by the token's user", len(reviews))
	}
}
