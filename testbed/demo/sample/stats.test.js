import assert from "node:assert/strict";
import test from "node:test";
import { median } from "./stats.js";

test("median of small numbers", () => assert.equal(median([3, 1, 2]), 2));
test("median of larger numbers", () => assert.equal(median([9, 10, 100]), 10));
