<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="2" failures="6" skipped="2" tests="12" time="0.118" timestamp="2026-12-25T20:12:24.923044+00:00" hostname="host"><testcase classname="tests.test_cart" name="test_ok" time="0.001" /><testcase classname="tests.test_cart" name="test_discount" time="0.001"><failure message="assert 110 == 90&#10; +  where 110 = total([60, 40], 10)">def test_discount():
        print("FAILED not/a.py::test_real - just output")
&gt;       assert total([60, 40], 10) == 90
E       assert 110 == 90
E        +  where 110 = total([60, 40], 10)

tests/test_cart.py:17: AssertionError</failure></testcase><testcase classname="tests.test_cart.TestNames" name="test_name[a - b]" time="0.001"><failure message="AssertionError: assert 'a - b' == 'ok'&#10;  &#10;  - ok&#10;  + a - b">self = &lt;test_cart.TestNames object at 0x7f9483230590&gt;, name = 'a - b'

    @pytest.mark.parametrize("name", ["a - b", "it's [x] $y", "ok"])
    def test_name(self, name):
&gt;       assert name == "ok"
E       AssertionError: assert 'a - b' == 'ok'
E         
E         - ok
E         + a - b

tests/test_cart.py:22: AssertionError</failure></testcase><testcase classname="tests.test_cart.TestNames" name="test_name[it's [x] $y]" time="0.001"><failure message="assert &quot;it's [x] $y&quot; == 'ok'&#10;  &#10;  - ok&#10;  + it's [x] $y">self = &lt;test_cart.TestNames object at 0x7f9483230210&gt;, name = "it's [x] $y"

    @pytest.mark.parametrize("name", ["a - b", "it's [x] $y", "ok"])
    def test_name(self, name):
&gt;       assert name == "ok"
E       assert "it's [x] $y" == 'ok'
E         
E         - ok
E         + it's [x] $y

tests/test_cart.py:22: AssertionError</failure></testcase><testcase classname="tests.test_cart.TestNames" name="test_name[ok]" time="0.001" /><testcase classname="tests.test_cart" name="test_load" time="0.003"><failure message="FileNotFoundError: [Errno 2] No such file or directory: '/tmp/pytest-of-user/pytest-13/test_load0/gone'">tmp_path = PosixPath('/tmp/pytest-of-user/pytest-13/test_load0')

    def test_load(tmp_path):
&gt;       load(tmp_path / "gone")

tests/test_cart.py:25: 
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ 

path = PosixPath('/tmp/pytest-of-user/pytest-13/test_load0/gone')

    def load(path):
&gt;       return open(path).read()
               ^^^^^^^^^^
E       FileNotFoundError: [Errno 2] No such file or directory: '/tmp/pytest-of-user/pytest-13/test_load0/gone'

shop.py:5: FileNotFoundError</failure></testcase><testcase classname="tests.test_cart" name="test_db" time="0.001"><error message="failed on setup with &quot;RuntimeError: no database&quot;">@pytest.fixture
    def db():
&gt;       raise RuntimeError("no database")
E       RuntimeError: no database

tests/test_cart.py:6: RuntimeError</error></testcase><testcase classname="tests.test_cart" name="test_lock" time="0.000"><failure message="assert 1 == 2">lock = None

    def test_lock(lock):
&gt;       assert 1 == 2
E       assert 1 == 2

tests/test_cart.py:30: AssertionError</failure></testcase><testcase classname="tests.test_cart" name="test_lock" time="0.000"><error message="failed on teardown with &quot;OSError: lock is stuck&quot;">@pytest.fixture
    def lock():
        yield
&gt;       raise OSError("lock is stuck")
E       OSError: lock is stuck

tests/test_cart.py:11: OSError</error></testcase><testcase classname="tests.test_cart" name="test_skipped" time="0.000"><skipped type="pytest.skip" message="unconditional skip">/repo/tests/test_cart.py:32: unconditional skip</skipped></testcase><testcase classname="tests.test_cart" name="test_expected" time="0.000"><skipped type="pytest.xfail" message="" /></testcase><testcase classname="tests.test_other" name="test_discount" time="0.001"><failure message="AssertionError: assert 'other' == 'file'&#10;  &#10;  - file&#10;  + other">def test_discount():
&gt;       assert "other" == "file"
E       AssertionError: assert 'other' == 'file'
E         
E         - file
E         + other

tests/test_other.py:2: AssertionError</failure></testcase></testsuite></testsuites>