<?xml version="1.0" encoding="UTF-8"?>
<coverage generated="1798709537631" clover="3.2.0">
  <project timestamp="1798709537631" name="All files">
    <metrics statements="12" coveredstatements="7" conditionals="3" coveredconditionals="2" methods="1" coveredmethods="1" elements="16" coveredelements="10" complexity="0" loc="12" ncloc="12" packages="1" files="1" classes="1"/>
    <file name="fee.js" path="/ci/shop/js/fee.js">
      <metrics statements="12" coveredstatements="7" conditionals="3" coveredconditionals="2" methods="1" coveredmethods="1"/>
      <line num="1" count="1" type="cond" truecount="2" falsecount="0"/>
      <line num="2" count="1" type="stmt"/>
      <line num="3" count="1" type="cond" truecount="0" falsecount="1"/>
      <line num="4" count="0" type="stmt"/>
      <line num="5" count="0" type="stmt"/>
      <line num="6" count="0" type="stmt"/>
      <line num="7" count="0" type="stmt"/>
      <line num="8" count="0" type="stmt"/>
      <line num="9" count="1" type="stmt"/>
      <line num="10" count="1" type="stmt"/>
      <line num="11" count="1" type="stmt"/>
      <line num="12" count="1" type="stmt"/>
    </file>
  </project>
</coverage>
