<?xml version="1.0" encoding="UTF-8"?>
<coverage generated="1798709537144" clover="3.2.0">
  <project timestamp="1798709537145" name="All files">
    <metrics statements="4" coveredstatements="3" conditionals="2" coveredconditionals="1" methods="1" coveredmethods="1" elements="7" coveredelements="5" complexity="0" loc="4" ncloc="4" packages="1" files="1" classes="1"/>
    <file name="fee.js" path="/ci/shop/js/fee.js">
      <metrics statements="4" coveredstatements="3" conditionals="2" coveredconditionals="1" methods="1" coveredmethods="1"/>
      <line num="3" count="1" type="cond" truecount="1" falsecount="1"/>
      <line num="4" count="0" type="stmt"/>
      <line num="9" count="1" type="stmt"/>
      <line num="12" count="1" type="stmt"/>
    </file>
  </project>
</coverage>
