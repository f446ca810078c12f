#!/usr/bin/env bash
# check-deploy.sh TAGS [CHECK...] checks the parts of deploy/, and reports all that fail. It starts no server.
set -euo pipefail
tags=$1
shift
(($#)) || set -- chart compose terraform alerts dashboard units

export CHECKPOINT_DISABLE=1 TF_CLI_CONFIG_FILE=/dev/null
tailrace=$PWD/bin/tailrace
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "$*" >&2
  exit 1
}

# accepted FILE... fails on a warning too, which is all that a misspelt key gets.
accepted() {
  local said
  said=$("$tailrace" connect --dry-run "$@" 2>&1) && [[ $said != *WARN* ]] || fail "$said"
}

# block KEY prints the lines that are indented under that key.
block() {
  awk -v key="$1" '$0 == key { depth = match($0, /[^ ]/) + 2; next }
    depth && NF && match($0, /[^ ]/) < depth { exit }
    depth { print substr($0, depth) }'
}

check_chart() {
  local chart=deploy/helm/tailrace values said
  for values in "$chart"/ci/*.yaml; do
    helm lint --strict "$chart" --values "$values"
  done

  # The worker must take what the chart mounts for it.
  local root=$work/pod
  mkdir -p "$root"/{config,secrets,users}
  echo 'org.apache.kafka.common.security.scram.ScramLoginModule required username="u" password="p";' >"$root/secrets/kafka-jaas"
  echo 'user=password' >"$root/users/passwords"
  for values in "$chart"/ci/*.yaml; do
    helm template cdc "$chart" --values "$values" | sed "s|/etc/tailrace|$root|g" >"$work/rendered"
    block '  worker.properties: |' <"$work/rendered" >"$root/config/worker.properties"
    block '  jaas.conf: |' <"$work/rendered" >"$root/config/jaas.conf"
    KAFKA_OPTS=$(sed -n 's/.*value: \(-Djava.*\)/\1/p' "$work/rendered") accepted "$root/config/worker.properties"
  done

  helm template cdc "$chart" --values "$chart/ci/most-values.yaml" --show-only templates/prometheusrule.yaml |
    block spec: | diff -B - deploy/prometheus/alerts.yaml

  while IFS='|' read -r setting refusal; do
    said=$(helm template cdc "$chart" --values "$chart/ci/least-values.yaml" --set "$setting" 2>&1) && fail "the chart takes $setting"
    [[ $said == *"$refusal"* && $said != *hunter2* ]] || fail "$setting: $said"
  done <<'END'
properties.ssl\.key\.password=hunter2|would put a secret into a ConfigMap
properties.producer\.sasl\.jaas\.config=hunter2|would put a secret into a ConfigMap
properties.value\.converter\.schema\.registry\.url=https://u:hunter2@registry|would put a secret into a ConfigMap
env.AWS_SECRET_ACCESS_KEY=hunter2|would put a secret into the Deployment
properties.rest\.port=9000|is the chart's to set
podMonitor.enabled=true|would shut Prometheus out
podMonitor.enabled=true,networkPolicy.enabled=false,usersFromSecret=users|needs a password
bootstrapServers=|bootstrapServers
replicaCount=3|replicaCount
END
}

check_compose() {
  docker-compose --file deploy/compose/compose.yaml config --format json >"$work/compose.json"
  local exposed files file
  exposed=$(jq -c '.services[].ports[]? | select(.host_ip != "127.0.0.1")' "$work/compose.json")
  [[ -z $exposed ]] || fail "published beyond loopback: $exposed"
  jq -r '.services[] | (.volumes[]? | select(.type == "bind").source), (.build // empty | .context + "/" + .dockerfile)' "$work/compose.json" |
    while read -r file; do [[ -e $file ]] || fail "$file does not exist"; done

  read -r -a files < <(jq -r '.services.tailrace.command[1:] | join(" ")' "$work/compose.json")
  PGPASSWORD=unused accepted "${files[@]/#\/etc/deploy/compose}"
}

check_terraform() {
  tofu fmt -check -diff deploy/terraform

  # The resources need the provider, which is too large to fetch. What they are given does not.
  mkdir "$work/terraform"
  cp deploy/terraform/{variables,documents}.tf "$work/terraform"
  cat >"$work/terraform/agreement.tf" <<'END'
locals {
  notification = local.notifications.shop
  parts = {
    writer-policy = local.writer_policies.shop
    reader-policy = local.reader_policies.shop
    trust-policy  = jsondecode(local.trust_policy)
    notification = { QueueConfigurations = [{
      Id     = local.notification.id, QueueArn = "QUEUE", Events = local.notification.events
      Filter = { Key = { FilterRules = [{ Name = "prefix", Value = local.notification.prefix }] } }
    }] }
  }
}
END
  tofu -chdir="$work/terraform" console -var bucket=lake -var 'mirrors=["shop"]' \
    -var 'integration={iam_user="arn:aws:iam::123456789012:user/snowflake", external_id="ID"}' \
    <<<'base64encode(jsonencode(local.parts))' | jq --sort-keys '@base64d | fromjson' >"$work/module.json"
  go run -tags "$tags" ./deploy/scripts/documents | jq --sort-keys . | diff -u - "$work/module.json"
}

check_alerts() {
  local alert
  promtool check rules --lint-fatal deploy/prometheus/alerts.yaml
  promtool test rules deploy/prometheus/alerts_test.yaml
  sed -n 's/.*- alert: //p' deploy/prometheus/alerts.yaml | while read -r alert; do
    grep -q "alertname=\"$alert\"" deploy/prometheus/alerts_test.yaml || fail "no test makes $alert fire"
  done
}

check_dashboard() {
  jq '[.panels[].targets[].expr | gsub("\\$__rate_interval"; "5m")] | to_entries
    | {groups: [{name: "panels", rules: map({record: "query_\(.key)", expr: .value})}]}' deploy/grafana/tailrace.json >"$work/queries.yaml"
  promtool check rules "$work/queries.yaml"
}

check_units() {
  local unit copy said
  for unit in deploy/systemd/*.service; do
    copy=$work/$(basename "${unit/@/@shop}")
    sed "s|/usr/local/bin/tailrace|$tailrace|" "$unit" >"$copy"
    # Of a key or a value that it does not know, it only warns.
    said=$(systemd-analyze verify --recursive-errors=no "$copy" 2>&1) && [[ $said != *"$copy"* ]] || fail "$said"
    systemd-analyze security --offline=true --threshold=15 "$copy"
  done
}

# Each runs as a job: as the condition of an `if`, it would go on past a command that fails.
status=0
for check; do
  "check_$check" >"$work/log" 2>&1 &
  if wait $!; then
    echo "ok   $check"
  else
    echo "FAIL $check"
    cat "$work/log"
    status=1
  fi
done
exit $status
