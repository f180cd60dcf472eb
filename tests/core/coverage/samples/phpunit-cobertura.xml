<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE coverage SYSTEM "http://cobertura.sourceforge.net/xml/coverage-04.dtd">
<coverage line-rate="0.28571428571429" branch-rate="0" lines-covered="2" lines-valid="7" branches-covered="0" branches-valid="0" complexity="3" version="0.4" timestamp="1798709799">
  <sources>
    <source>/ci/shop/php</source>
  </sources>
  <packages>
    <package name="Fee.php" line-rate="0.33333333333333" branch-rate="0" complexity="2">
      <classes>
        <class name="Fee" filename="Fee.php" line-rate="0.33333333333333" branch-rate="0" complexity="2">
          <methods>
            <method name="of" signature="$weight" line-rate="0.33333333333333" branch-rate="0" complexity="2">
              <lines>
                <line number="7" hits="1"/>
                <line number="8" hits="0"/>
                <line number="9" hits="0"/>
                <line number="10" hits="0"/>
                <line number="11" hits="0"/>
                <line number="13" hits="1"/>
              </lines>
            </method>
          </methods>
          <lines>
            <line number="7" hits="1"/>
            <line number="8" hits="0"/>
            <line number="9" hits="0"/>
            <line number="10" hits="0"/>
            <line number="11" hits="0"/>
            <line number="13" hits="1"/>
          </lines>
        </class>
      </classes>
    </package>
    <package name="FeeTest.php" line-rate="0" branch-rate="0" complexity="1">
      <classes>
        <class name="FeeTest" filename="FeeTest.php" line-rate="0" branch-rate="0" complexity="1">
          <methods/>
          <lines/>
        </class>
      </classes>
    </package>
  </packages>
</coverage>
