#!/bin/sh
# Refuses the pushes that GitHub refuses, in GitHub's words.
while read -r _ new ref; do
	for branch in $PROTECTED; do
		if [ "$ref" = "refs/heads/$branch" ]; then
			echo "error: GH006: Protected branch update failed for $ref." >&2
			exit 1
		fi
	done
	case $new in *[!0]*) ;; *) continue ;; esac
	for branch in $SIGNED; do
		[ "$ref" = "refs/heads/$branch" ] || continue
		for commit in $(git rev-list "$new" --not --all); do
			git cat-file commit "$commit" | sed '/^$/q' | grep -q '^gpgsig ' && continue
			echo "error: GH013: Repository rule violations found for $ref." >&2
			echo "- Commits must have verified signatures." >&2
			exit 1
		done
	done
	[ "$WORKFLOWS" = true ] && continue
	file=$(git log -1 -c --format= --name-only "$new" --not --all -- .github/workflows)
	if [ -n "$file" ]; then
		echo "refusing to allow a GitHub App to create or update workflow \`$file\` without \`workflows\` permission" >&2
		exit 1
	fi
done
