<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="cart" time="0.005290" disabled="0" errors="0" tests="4" failures="2" skipped="1" hostname="host">
		<testcase name="adds" time="0.001001" classname="test" file="/repo/n/cart.test.js"/>
		<testcase name="costs #5" time="0.001804" classname="test" file="/repo/n/cart.test.js" failure="Expected values to be strictly equal:&#10;&#10;110 !== 90&#10;">
			<failure type="testCodeFailure" message="Expected values to be strictly equal:&#10;&#10;110 !== 90">
Error [ERR_TEST_FAILURE]: Expected values to be strictly equal:

110 !== 90

    at async Promise.all (index 0) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  
  110 !== 90
  
      at TestContext.&lt;anonymous> (/repo/n/cart.test.js:4:33)
      at Test.runInAsyncScope (node:async_hooks:227:14)
      at Test.run (node:internal/test_runner/test:1306:25)
      at Suite.processPendingSubtests (node:internal/test_runner/test:897:18)
      at Test.postRun (node:internal/test_runner/test:1447:19)
      at Test.run (node:internal/test_runner/test:1372:12)
      at async Promise.all (index 0)
      at async Suite.run (node:internal/test_runner/test:1771:7)
      at async startSubtestAfterBootstrap (node:internal/test_runner/harness:385:3) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 110,
    expected: 90,
    operator: 'strictEqual',
    diff: 'simple'
  }
}
			</failure>
		</testcase>
		<testsuite name="guest" time="0.000476" disabled="0" errors="0" tests="1" failures="1" skipped="0" hostname="host">
			<testcase name="has a name" time="0.000268" classname="test" file="/repo/n/cart.test.js" failure="Cannot read properties of null (reading 'name')">
				<failure type="testCodeFailure" message="Cannot read properties of null (reading 'name')">
Error [ERR_TEST_FAILURE]: Cannot read properties of null (reading 'name')
    at new Promise (&lt;anonymous>)
    at Array.map (&lt;anonymous>) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: TypeError: Cannot read properties of null (reading 'name')
      at TestContext.&lt;anonymous> (/repo/n/cart.test.js:5:59)
      at Test.runInAsyncScope (node:async_hooks:227:14)
      at Test.run (node:internal/test_runner/test:1306:25)
      at Test.start (node:internal/test_runner/test:1177:17)
      at node:internal/test_runner/test:1769:71
      at node:internal/per_context/primordials:466:82
      at new Promise (&lt;anonymous>)
      at new SafePromise (node:internal/per_context/primordials:435:3)
      at node:internal/per_context/primordials:466:9
      at Array.map (&lt;anonymous>)
}
				</failure>
			</testcase>
		</testsuite>
		<testcase name="later" time="0.000107" classname="test" file="/repo/n/cart.test.js">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<testsuite name="parent" time="0.000497" disabled="0" errors="0" tests="1" failures="1" skipped="0" hostname="host">
		<testcase name="child" time="0.000130" classname="test" file="/repo/n/cart.test.js" failure="inner">
			<failure type="testCodeFailure" message="inner">
Error [ERR_TEST_FAILURE]: inner
    at TestContext.&lt;anonymous> (/repo/n/cart.test.js:8:39)
    at Test.runInAsyncScope (node:async_hooks:227:14) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: inner
      at TestContext.&lt;anonymous> (/repo/n/cart.test.js:8:67)
      at Test.runInAsyncScope (node:async_hooks:227:14)
      at Test.run (node:internal/test_runner/test:1306:25)
      at Test.start (node:internal/test_runner/test:1177:17)
      at TestContext.test (node:internal/test_runner/test:380:20)
      at TestContext.&lt;anonymous> (/repo/n/cart.test.js:8:39)
      at Test.runInAsyncScope (node:async_hooks:227:14)
      at Test.run (node:internal/test_runner/test:1306:25)
      at Test.processPendingSubtests (node:internal/test_runner/test:897:18)
      at Suite.postRun (node:internal/test_runner/test:1447:19)
}
			</failure>
		</testcase>
	</testsuite>
	<testcase name="unfinished" time="0.000154" classname="test" file="/repo/n/cart.test.js" failure="todo">
		<skipped type="todo" message="true"/>
		<failure type="testCodeFailure" message="todo">
[Error [ERR_TEST_FAILURE]: todo] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: todo
      at TestContext.&lt;anonymous> (/repo/n/cart.test.js:9:48)
      at Test.runInAsyncScope (node:async_hooks:227:14)
      at Test.run (node:internal/test_runner/test:1306:25)
      at Test.processPendingSubtests (node:internal/test_runner/test:897:18)
      at Test.postRun (node:internal/test_runner/test:1447:19)
      at Test.run (node:internal/test_runner/test:1372:12)
      at async Test.processPendingSubtests (node:internal/test_runner/test:897:7)
}
		</failure>
	</testcase>
	<!-- tests 7 -->
	<!-- suites 2 -->
	<!-- pass 1 -->
	<!-- fail 4 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 1 -->
	<!-- duration_ms 230.673315 -->
</testsuites>
