package review

// Schema is the JSON Schema of an Answer, in the strict form that model
// providers enforce: every property is required, and an optional one may be null.
const Schema = `{
  "type": "object",
  "additionalProperties": false,
  "required": ["summary", "good", "unread", "findings", "earlier", "verdict"],
  "properties": {
    "summary": {"type": "string", "description": "Your judgement of the change, in two or three sentences."},
    "good": {"type": "array", "maxItems": 20, "items": {"type": "string"}, "description": "What the change does well, briefly. May be empty."},
    "unread": {"type": "array", "maxItems": 1000, "items": {"type": "string"}, "description": "The changed files or directories that you did not read. Empty if you read them all."},
    "findings": {
      "type": "array",
      "maxItems": 50,
      "description": "Faults that are not among the earlier findings, the worst first.",
      "items": {
        "type": "object",
        "additionalProperties": false,
        "required": ["id", "severity", "path", "start_line", "line", "title", "problem", "evidence", "replacement", "reverses"],
        "properties": {
          "id": {"type": ["string", "null"], "description": "Null, unless this restates an earlier finding; then that finding's id."},
          "severity": {"type": "string", "enum": ["high", "medium", "low"], "description": "high: lost data, a security hole or failure in ordinary use. medium: failure in a less common case. low: a real fault that does little harm."},
          "path": {"type": ["string", "null"], "description": "The file, from the repository's root. Null if the fault is in no one file."},
          "start_line": {"type": ["integer", "null"], "description": "The first line of a range. Null for a single line."},
          "line": {"type": ["integer", "null"], "description": "The line, or the last line of the range, counted from 1 in the file as checked out. Null for the whole file."},
          "title": {"type": "string", "description": "The fault in one short line."},
          "problem": {"type": "string", "description": "What goes wrong, and for which input."},
          "evidence": {"type": "string", "description": "How you know: the command that you ran and its output, or the path through the code."},
          "replacement": {"type": ["string", "null"], "description": "Code that replaces exactly those lines and fixes the fault, with its indentation and no fence. Otherwise null."},
          "reverses": {"type": ["string", "null"], "description": "The id of an earlier, fixed finding whose repair would be undone by repairing this one. Otherwise null."}
        }
      }
    },
    "earlier": {
      "type": "array",
      "maxItems": 1000,
      "description": "Your ruling on each earlier finding that is still open.",
      "items": {
        "type": "object",
        "additionalProperties": false,
        "required": ["id", "state", "reason"],
        "properties": {
          "id": {"type": "string"},
          "state": {"type": "string", "enum": ["open", "fixed", "refuted"], "description": "open: the fault is still there. fixed: a later commit removed it. refuted: it never was a fault."},
          "reason": {"type": "string", "description": "Why, in one sentence."}
        }
      }
    },
    "verdict": {"type": "string", "enum": ["clean", "findings"], "description": "clean only if findings is empty and no earlier finding is open."}
  }
}`
