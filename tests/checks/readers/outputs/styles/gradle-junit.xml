<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="shop.CartTest" tests="6" skipped="1" failures="3" errors="0" timestamp="2026-12-26T09:24:00.655Z" hostname="host" time="0.36">
  <properties/>
  <testcase name="[1] 1" classname="shop.CartTest" time="0.157"/>
  <testcase name="[2] 2" classname="shop.CartTest" time="0.035">
    <failure message="org.opentest4j.AssertionFailedError: expected: &lt;1&gt; but was: &lt;2&gt;" type="org.opentest4j.AssertionFailedError">org.opentest4j.AssertionFailedError: expected: &lt;1&gt; but was: &lt;2&gt;
	at org.junit.jupiter.api.AssertionFailureBuilder.build(AssertionFailureBuilder.java:151)
	at org.junit.jupiter.api.AssertionFailureBuilder.buildAndThrow(AssertionFailureBuilder.java:132)
	at org.junit.jupiter.api.AssertEquals.failNotEqual(AssertEquals.java:197)
	at org.junit.jupiter.api.AssertEquals.assertEquals(AssertEquals.java:150)
	at org.junit.jupiter.api.AssertEquals.assertEquals(AssertEquals.java:145)
	at org.junit.jupiter.api.Assertions.assertEquals(Assertions.java:528)
	at shop.CartTest.row(CartTest.java:11)
</failure>
  </testcase>
  <testcase name="sums()" classname="shop.CartTest" time="0.011"/>
  <testcase name="a guest has a name" classname="shop.CartTest" time="0.007">
    <failure message="java.lang.NullPointerException: Cannot invoke &quot;String.trim()&quot; because &quot;user&quot; is null" type="java.lang.NullPointerException">java.lang.NullPointerException: Cannot invoke &quot;String.trim()&quot; because &quot;user&quot; is null
	at shop.Shop.owner(Shop.java:4)
	at shop.CartTest.guest(CartTest.java:9)
</failure>
  </testcase>
  <testcase name="later()" classname="shop.CartTest" time="0.007">
    <skipped/>
  </testcase>
  <testcase name="discount()" classname="shop.CartTest" time="0.016">
    <failure message="org.opentest4j.AssertionFailedError: expected: &lt;90&gt; but was: &lt;110&gt;" type="org.opentest4j.AssertionFailedError">org.opentest4j.AssertionFailedError: expected: &lt;90&gt; but was: &lt;110&gt;
	at org.junit.jupiter.api.AssertionFailureBuilder.build(AssertionFailureBuilder.java:151)
	at org.junit.jupiter.api.AssertionFailureBuilder.buildAndThrow(AssertionFailureBuilder.java:132)
	at org.junit.jupiter.api.AssertEquals.failNotEqual(AssertEquals.java:197)
	at org.junit.jupiter.api.AssertEquals.assertEquals(AssertEquals.java:150)
	at org.junit.jupiter.api.AssertEquals.assertEquals(AssertEquals.java:145)
	at org.junit.jupiter.api.Assertions.assertEquals(Assertions.java:528)
	at shop.CartTest.discount(CartTest.java:8)
</failure>
  </testcase>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
