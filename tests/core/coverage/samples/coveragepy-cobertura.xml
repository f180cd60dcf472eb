<?xml version="1.0" ?>
<coverage version="7.18.1" timestamp="1798709535523" lines-valid="5" lines-covered="4" line-rate="0.8" branches-valid="2" branches-covered="1" branch-rate="0.5" complexity="0">
	<sources>
		<source>/ci/shop</source>
	</sources>
	<packages>
		<package name="py" line-rate="0.8" branch-rate="0.5" complexity="0">
			<classes>
				<class name="fee.py" filename="py/fee.py" complexity="0" line-rate="0.8" branch-rate="0.5">
					<methods/>
					<lines>
						<line number="1" hits="1"/>
						<line number="3" hits="1" branch="true" condition-coverage="50% (1/2)" missing-branches="4"/>
						<line number="4" hits="0"/>
						<line number="8" hits="1"/>
						<line number="11" hits="1"/>
					</lines>
				</class>
			</classes>
		</package>
	</packages>
</coverage>
