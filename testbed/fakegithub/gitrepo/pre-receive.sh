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
	[ "$WORKFLOWS" = true ] && continue
	file=$(git log -1 -c --format= --name-only "$new" --not --all -- .github/workflows)
	if [ -n "$file" ]; then
		echo "refusing to allow a GitHub App to create or update workflow \`$file\` without \`workflows\` permission" >&2
		exit 1
	fi
done
