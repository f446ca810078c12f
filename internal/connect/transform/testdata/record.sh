#!/bin/sh
# Puts the real classes' answers into the files of cases. Needs Maven and Java 17.
set -eu
cd "$(dirname "$0")"
jars=$(mktemp -d)
trap 'rm -r "$jars"' EXIT

# Some POMs name repositories of their own. Only Maven's default one is used.
cat >"$jars/settings.xml" <<'END'
<settings><mirrors><mirror>
  <id>only-central</id><mirrorOf>*,!central</mirrorOf><url>http://127.0.0.1/</url><blocked>true</blocked>
</mirror></mirrors></settings>
END

fetch() {
	folder=$jars/$1
	shift
	for artifact; do
		mvn -q --global-settings "$jars/settings.xml" dependency:copy -Dartifact="$artifact" -DoutputDirectory="$folder"
	done
}

kafka=4.4.0
debezium=3.7.1.Final
fetch kafka org.slf4j:slf4j-api:1.7.36 org.slf4j:slf4j-nop:1.7.36 \
	com.fasterxml.jackson.core:jackson-core:2.21.7 com.fasterxml.jackson.core:jackson-databind:2.21.7 \
	com.fasterxml.jackson.core:jackson-annotations:2.21 com.fasterxml.jackson.module:jackson-module-blackbird:2.21.7 \
	org.apache.kafka:kafka-clients:$kafka org.apache.kafka:connect-api:$kafka \
	org.apache.kafka:connect-json:$kafka org.apache.kafka:connect-transforms:$kafka
fetch 1.9 io.debezium:debezium-core:1.9.8.Final io.debezium:debezium-api:1.9.8.Final
fetch 2.7 io.debezium:debezium-core:2.7.4.Final io.debezium:debezium-api:2.7.4.Final
for module in api config util connector-common connect-plugins connector-postgres; do
	fetch 3.7 io.debezium:debezium-$module:$debezium
done

for release in 1.9 2.7 3.7; do
	java -Dfile.encoding=UTF-8 -Duser.timezone=UTC -Duser.language=en -Duser.country=US \
		-cp "$jars/kafka/*:$jars/$release/*" Judge.java "$release"/*.txt
done
