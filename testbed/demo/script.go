package main

import (
	"encoding/json"
	"strings"

	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// script stands in for a model's thinking. The commands really run.
func script(turn model.Turn) []model.Step {
	asks := func(text string) bool { return strings.Contains(turn.Prompt, text) }
	switch {
	case asks("Review this pull request") && asks("Add mean"):
		return reviewsMean(asks("# Findings so far"))
	case asks("Review this pull request") && asks("# Findings so far"):
		return []model.Step{model.Shell("node --test"), answer(`{"verdict": "clean", "summary": "The list is now copied before it is sorted.",
			"good": ["Each fix comes with a test."], "earlier": [{"id": "MH1", "state": "fixed", "reason": "The caller's list keeps its order."}]}`)}
	case asks("Review this pull request"):
		return []model.Step{
			model.Shell(`node --input-type=module -e 'import {median} from "./stats.js"; const list = [3, 1, 2]; median(list); console.log(list)'`),
			answer(`{"verdict": "findings", "summary": "The order is right now, but the function still has a side effect.",
				"good": ["The regression test covers negative numbers."], "findings": [{"severity": "medium", "path": "stats.js", "line": 2,
				"title": "median reorders the caller's list", "problem": "After median(list) with [3, 1, 2], the list is [1, 2, 3].",
				"evidence": "Printing the list after the call shows [ 1, 2, 3 ].", "replacement": "  const sorted = [...values].sort((a, b) => a - b);"}]}`),
		}
	case asks("A reviewer has read"):
		return []model.Step{
			model.Shell(`sed -i 's/values.sort/[...values].sort/' stats.js && cat >> stats.test.js <<'END' && node --test
test("median leaves its input alone", () => {
  const list = [3, 1, 2];
  median(list);
  assert.deepEqual(list, [3, 1, 2]);
});
END`),
			answer(`{"outcome": "changed", "title": "Sort a copy in median", "summary": "median sorted the caller's list in place. It now sorts a copy.",
				"tests": [{"path": "stats.test.js", "name": "median leaves its input alone"}]}`),
		}
	case asks("its checks failed"):
		return []model.Step{
			model.Shell(`echo '- median compares numbers, not their text.' >> CHANGELOG.md`),
			answer(`{"outcome": "changed", "title": "Note the fix in the changelog", "summary": "CI asks for a changelog entry with each fix."}`),
		}
	}
	return []model.Step{
		model.Shell("node --test"),
		model.CodeMode(`sed -i 's/sort()/sort((a, b) => a - b)/' stats.js &&
			echo 'test("median of negative numbers", () => assert.equal(median([-1, -2, -10]), -2));' >> stats.test.js && node --test`),
		answer(`{"outcome": "changed", "title": "Compare numbers in median",
			"summary": "Without a comparison, sort orders numbers as text, so 100 came before 9. median now sorts by value.",
			"tests": [{"path": "stats.test.js", "name": "median of negative numbers"}]}`),
	}
}

func reviewsMean(secondPass bool) []model.Step {
	if secondPass {
		return []model.Step{answer(`{"verdict": "findings", "summary": "mean is right for every list but the empty one.", "good": ["It leaves its input alone."],
			"earlier": [{"id": "MH1", "state": "open", "reason": "It still throws."}]}`)}
	}
	return []model.Step{
		model.Shell(`node --input-type=module -e 'import {mean} from "./mean.js"; mean([])'`),
		answer(`{"verdict": "findings", "summary": "mean is right for every list but the empty one.", "findings": [{"severity": "medium",
			"path": "mean.js", "line": 2, "title": "mean throws on an empty list", "problem": "mean([]) throws a TypeError, where median([]) gives NaN.",
			"evidence": "Running it prints: Reduce of empty array with no initial value.",
			"replacement": "  return values.reduce((sum, value) => sum + value, 0) / values.length;"}]}`),
	}
}

func answer(text string) model.Step { return model.Answer(json.RawMessage(text)) }
