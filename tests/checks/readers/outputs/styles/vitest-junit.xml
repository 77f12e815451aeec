<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="6" failures="3" errors="0" time="0.021303662">
    <testsuite name="t/cart.test.js" timestamp="2026-12-25T20:24:19.075Z" hostname="host" tests="5" failures="3" errors="0" skipped="1" time="0.018285312">
        <testcase classname="t/cart.test.js" name="cart &gt; adds" time="0.002738549">
        </testcase>
        <testcase classname="t/cart.test.js" name="cart &gt; costs $5 (it&apos;s [a] deal)" time="0.008717753">
            <failure message="expected 110 to be 90 // Object.is equality" type="AssertionError">
AssertionError: expected 110 to be 90 // Object.is equality

- Expected
+ Received

- 90
+ 110

 ❯ t/cart.test.js:3:54
            </failure>
        </testcase>
        <testcase classname="t/cart.test.js" name="cart &gt; guest &gt; has a name" time="0.001176736">
            <failure message="Cannot read properties of null (reading &apos;name&apos;)" type="TypeError">
TypeError: Cannot read properties of null (reading &apos;name&apos;)
 ❯ t/cart.test.js:4:59
            </failure>
        </testcase>
        <testcase classname="t/cart.test.js" name="cart &gt; later" time="0">
            <skipped/>
        </testcase>
        <testcase classname="t/cart.test.js" name="-top level" time="0.003482527">
            <failure message="expected { a: 1 } to deeply equal { a: 2 }" type="AssertionError">
AssertionError: expected { a: 1 } to deeply equal { a: 2 }

- Expected
+ Received

  {
-   &quot;a&quot;: 2,
+   &quot;a&quot;: 1,
  }

 ❯ t/cart.test.js:7:43
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="t/ok.test.js" timestamp="2026-12-25T20:24:19.083Z" hostname="host" tests="1" failures="0" errors="0" skipped="0" time="0.00301835">
        <testcase classname="t/ok.test.js" name="fine" time="0.001623537">
        </testcase>
    </testsuite>
</testsuites>
