<?xml version="1.0" encoding="UTF-8"?>
<coverage generated="1798709799">
  <project timestamp="1798709799">
    <file name="/ci/shop/php/Fee.php">
      <class name="Fee" namespace="global">
        <metrics complexity="2" methods="1" coveredmethods="0" conditionals="0" coveredconditionals="0" statements="6" coveredstatements="2" elements="7" coveredelements="2"/>
      </class>
      <line num="4" type="method" name="of" visibility="public" complexity="2" crap="3.19" count="1"/>
      <line num="7" type="stmt" count="1"/>
      <line num="8" type="stmt" count="0"/>
      <line num="9" type="stmt" count="0"/>
      <line num="10" type="stmt" count="0"/>
      <line num="11" type="stmt" count="0"/>
      <line num="13" type="stmt" count="1"/>
      <metrics loc="16" ncloc="15" classes="1" methods="1" coveredmethods="0" conditionals="0" coveredconditionals="0" statements="6" coveredstatements="2" elements="7" coveredelements="2"/>
    </file>
    <file name="/ci/shop/php/FeeTest.php">
      <class name="FeeTest" namespace="global">
        <metrics complexity="1" methods="0" coveredmethods="0" conditionals="0" coveredconditionals="0" statements="0" coveredstatements="0" elements="0" coveredelements="0"/>
      </class>
      <line num="2" type="stmt" count="0"/>
      <metrics loc="4" ncloc="4" classes="0" methods="0" coveredmethods="0" conditionals="0" coveredconditionals="0" statements="1" coveredstatements="0" elements="1" coveredelements="0"/>
    </file>
    <metrics files="2" loc="20" ncloc="19" classes="1" methods="1" coveredmethods="0" conditionals="0" coveredconditionals="0" statements="7" coveredstatements="2" elements="8" coveredelements="2"/>
  </project>
</coverage>
