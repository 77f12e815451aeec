<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="0" skipped="0" tests="1" time="0.302" timestamp="2026-12-31T07:24:49.941951+00:00" hostname="vm"><testcase classname="" name="test_bad" time="0.000"><error message="collection failure">ImportError while importing test module '/repo/test_bad.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
test_bad.py:1: in &lt;module&gt;
    import missing_thing
E   ModuleNotFoundError: No module named 'missing_thing'</error></testcase></testsuite></testsuites>