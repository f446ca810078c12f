import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.TextNode;
import java.nio.file.*;
import java.util.*;
import org.apache.kafka.connect.data.*;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.storage.SimpleHeaderConverter;
import org.apache.kafka.connect.transforms.Transformation;

/** Rewrites the answers in files of cases with those of the real classes. See cases_test.go. */
public class Judge {
  static final ObjectMapper MAPPER = new ObjectMapper();
  static final JsonConverter JSON = converter(true), BARE = converter(false);
  static final Map<String, String> FIXTURES = new HashMap<>();

  final List<String> out = new ArrayList<>(), schemas = new ArrayList<>();
  final List<Map<String, String>> configs = new ArrayList<>();
  List<Transformation<SourceRecord>> chain;
  SourceRecord previous;

  public static void main(String[] files) throws Exception {
    for (String line : Files.readAllLines(Path.of("records.txt"))) {
      String[] words = line.split(" ", 2);
      if (words.length == 2 && !line.startsWith("#")) {
        for (var known : FIXTURES.entrySet()) words[1] = words[1].replace("<" + known.getKey() + ">", known.getValue());
        FIXTURES.put(words[0], words[1]);
      }
    }
    for (String file : files) {
      Judge judge = new Judge();
      for (String line : Files.readAllLines(Path.of(file))) judge.read(line);
      Files.write(Path.of(file), judge.out);
    }
  }

  static JsonConverter converter(boolean schemas) {
    JsonConverter converter = new JsonConverter();
    converter.configure(Map.of("schemas.enable", schemas, "replace.null.with.default", false), false);
    return converter;
  }

  void read(String line) {
    if (line.startsWith("<")) return;
    out.add(line);
    if (line.isEmpty()) {
      configs.clear();
      chain = null;
      previous = null;
    } else if (line.startsWith("transform ")) {
      configs.add(new HashMap<>(Map.of("type", line.substring("transform ".length()))));
    } else if (line.startsWith("  ")) {
      String[] pair = line.substring(2).split("=", 2);
      configs.get(configs.size() - 1).put(pair[0], pair[1]);
    } else if (line.startsWith("> ")) {
      SourceRecord r = record((line + " ").split(" ", 3));
      if (r.value() == null && previous != null && previous.value() != null && previous.topic().equals(r.topic())) {
        // As in Debezium, a tombstone shares the headers of the record before it.
        r = r.newRecord(r.topic(), null, r.keySchema(), r.key(), r.valueSchema(), null, null, previous.headers());
      }
      previous = r;
      out.add("< " + answer(r));
    }
  }

  static SourceRecord record(String[] words) {
    String argument = words[2].stripTrailing();
    try {
      JsonNode n = MAPPER.readTree(FIXTURES.get(words[1]).replace("%s", argument).replace("%q", new TextNode(argument).toString()));
      SchemaAndValue key = datum(n.path("key")), value = datum(n.path("value"));
      return new SourceRecord(null, null, n.get("topic").asText(), null, key.schema(), key.value(), value.schema(), value.value());
    } catch (java.io.IOException e) {
      throw new IllegalArgumentException(e);
    }
  }

  static SchemaAndValue datum(JsonNode n) {
    if (n.isMissingNode()) return SchemaAndValue.NULL;
    return n.has("schema") ? JSON.toConnectData("", n.toString().getBytes()) : BARE.toConnectData("", n.get("payload").toString().getBytes());
  }

  @SuppressWarnings("unchecked")
  String answer(SourceRecord r) {
    try {
      if (chain == null) {
        List<Transformation<SourceRecord>> made = new ArrayList<>();
        for (var config : configs) {
          var transform = (Transformation<SourceRecord>) Class.forName(config.get("type")).getConstructor().newInstance();
          transform.configure(config);
          made.add(transform);
        }
        chain = made;
      }
      for (var transform : chain) if ((r = transform.apply(r)) == null) return "dropped";
      String key = payload(r.keySchema(), r.key()), value = payload(r.valueSchema(), r.value()), text = r.topic();
      if (r.kafkaPartition() != null) text += " partition=" + r.kafkaPartition();
      if (r.timestamp() != null) text += " timestamp=" + r.timestamp();
      text += " key=" + number(r.keySchema()) + key + " value=" + number(r.valueSchema()) + value;
      for (Header h : r.headers()) {
        byte[] bytes = new SimpleHeaderConverter().fromConnectHeader("", h.key(), h.schema(), h.value());
        text += " " + h.key() + ":" + number(h.schema()) + (bytes == null ? "null" : new String(bytes));
      }
      return text;
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException("record.sh fetches no jar that has this class", e);
    } catch (Exception e) {
      return "error";
    }
  }

  static String payload(Schema schema, Object value) {
    byte[] bytes = BARE.fromConnectData("", schema, value);
    return bytes == null ? "null" : new String(bytes);
  }

  String number(Schema schema) {
    if (schema == null) return "";
    String text = JSON.asJsonSchema(schema).toString();
    if (!schemas.contains(text)) {
      schemas.add(text);
      out.add("< (" + schemas.size() + ") " + text);
    }
    return "(" + (schemas.indexOf(text) + 1) + ")";
  }
}
