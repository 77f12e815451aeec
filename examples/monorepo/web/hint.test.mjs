import assert from "node:assert/strict";
import { test } from "node:test";
import { hint } from "./hint.mjs";

test("the hint counts down", () => {
  assert.equal(hint("abc"), "17 characters left");
});
