package e2e_test

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestRepairWithoutItsConversationKnowsTheOrder(t *testing.T) {
	s := begin(t, scene{database: onSQLite, script: inOrder(edits("touch first", "Begin"), fixes())})
	s.repo.SetCI(fakegithub.Job{Name: "test", Run: "./test.sh", PullsOnly: true})
	s.repo.Protect("main", fakegithub.Protection{Checks: []string{"test"}})
	release := s.repo.HoldJobs()
	s.command("/agent make the sum add")
	s.awaitComment(s.issue, "**Waiting.**")
	id := s.tasks()[0].ID

	s.Kill()
	db, err := database.Open(t.Context(), "", s.DataDir)
	s.must(err)
	s.must(store.New(db).Write(t.Context(), func(tx store.Tx) error {
		return tx.PutArtifact(t.Context(), id, store.Conversation, []byte("damaged"))
	}))
	s.must(db.Close())
	s.start()
	release()

	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**", "green")
	repair := s.turns()[1]
	equal(t, "resumed", repair.Resumed, false)
	contains(t, "the repair's prompt", repair.Prompt, "Sum subtracts", "make the sum add", "FAIL: 2 + 3")
}
