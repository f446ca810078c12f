import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Executors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ReachableFileUtil;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.aws.s3.S3FileIO;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTCatalogProperties.SnapshotMode;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.credentials.ImmutableCredential;
import org.apache.iceberg.rest.requests.CreateNamespaceRequest;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.rest.requests.UpdateTableRequest;
import org.apache.iceberg.rest.responses.ConfigResponse;
import org.apache.iceberg.rest.responses.ErrorResponse;
import org.apache.iceberg.rest.responses.LoadTableResponse;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.sts.StsClient;
import software.amazon.awssdk.services.sts.model.Credentials;

/**
 * Apache Iceberg's own REST handlers behind the JDK's HTTP server, with the tables in S3. The same library also plays
 * the other engine, which maintains a table. Usage: PORT S3_URL WAREHOUSE DATABASE_FILE.
 */
public final class ApacheCatalog {
  private final ObjectMapper json = new ObjectMapper();
  private final URI endpoint;
  private final S3FileIO io;
  private final StsClient sts;
  private final JdbcCatalog catalog;

  private ApacheCatalog(URI endpoint, String warehouse, String database) {
    json.setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY);
    json.configure(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES, false);
    json.setPropertyNamingStrategy(PropertyNamingStrategies.KEBAB_CASE);
    RESTSerializers.registerAll(json);
    this.endpoint = endpoint;
    S3Client s3 = S3Client.builder().endpointOverride(endpoint).region(Region.US_EAST_1).forcePathStyle(true).build();
    sts = StsClient.builder().endpointOverride(endpoint).region(Region.US_EAST_1).build();
    io = new S3FileIO(() -> s3);
    io.initialize(Map.of());
    catalog = new JdbcCatalog(properties -> io, null, true);
    catalog.initialize("apache", Map.of("uri", "jdbc:sqlite:" + database, "warehouse", warehouse, "clients", "1"));
  }

  public static void main(String[] args) throws IOException {
    ApacheCatalog catalog = new ApacheCatalog(URI.create(args[1]), args[2], args[3]);
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])), 0);
    server.createContext("/", catalog::serve);
    server.setExecutor(Executors.newCachedThreadPool());
    server.start();
  }

  private void serve(HttpExchange exchange) throws IOException {
    int status = 200;
    Object response;
    try {
      response = route(exchange);
    } catch (Exception | LinkageError e) {
      status = statusOf(e);
      response = ErrorResponse.builder().responseCode(status).withType(e.getClass().getSimpleName()).withMessage(e.toString()).build();
      if (status == 400 || status == 500) {
        e.printStackTrace();
      }
    }
    byte[] body = json.writeValueAsBytes(response);
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }

  private static int statusOf(Throwable e) {
    if (e instanceof NoSuchTableException || e instanceof NoSuchNamespaceException) {
      return 404;
    }
    if (e instanceof AlreadyExistsException || e instanceof CommitFailedException) {
      return 409;
    }
    return e instanceof IllegalArgumentException || e instanceof ValidationException ? 400 : 500;
  }

  private Object route(HttpExchange exchange) throws IOException {
    String[] path = exchange.getRequestURI().getPath().split("/"); // "", v1, namespaces, NAMESPACE, tables, TABLE, OPERATION
    if (path[2].equals("config")) {
      return ConfigResponse.builder().build();
    }
    if (path.length == 3) {
      return CatalogHandlers.createNamespace(catalog, read(exchange, CreateNamespaceRequest.class));
    }
    if (path.length == 5) {
      return vend(exchange, CatalogHandlers.createTable(catalog, Namespace.of(path[3]), read(exchange, CreateTableRequest.class)));
    }
    TableIdentifier name = TableIdentifier.of(path[3], path[5]);
    if (path.length == 7) {
      Table table = catalog.loadTable(name);
      return switch (path[6]) {
        case "compact" -> compact(table);
        case "expire" -> expire(table);
        case "remove-orphans" -> removeOrphans(table);
        default -> throw new IllegalArgumentException("there is no operation " + path[6]);
      };
    }
    if (exchange.getRequestMethod().equals("GET")) {
      return vend(exchange, CatalogHandlers.loadTable(catalog, name, SnapshotMode.ALL));
    }
    return CatalogHandlers.updateTable(catalog, name, read(exchange, UpdateTableRequest.class));
  }

  private <T> T read(HttpExchange exchange, Class<T> type) throws IOException {
    return json.readValue(exchange.getRequestBody(), type);
  }

  /** Adds temporary credentials that reach only this table's files, if the client has asked for them. */
  private LoadTableResponse vend(HttpExchange exchange, LoadTableResponse loaded) {
    if (!"vended-credentials".equals(exchange.getRequestHeaders().getFirst("X-Iceberg-Access-Delegation"))) {
      return loaded;
    }
    String location = loaded.tableMetadata().location();
    String[] bucketAndKey = location.substring("s3://".length()).split("/", 2);
    String policy = """
        {"Version": "2012-10-17", "Statement": [
          {"Effect": "Allow", "Action": ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"], "Resource": ["arn:aws:s3:::%1$s/%2$s/*"]},
          {"Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": ["arn:aws:s3:::%1$s"], "Condition": {"StringLike": {"s3:prefix": ["%2$s/*"]}}}]}
        """.formatted(bucketAndKey[0], bucketAndKey[1]);
    Credentials keys = sts.assumeRole(r -> r.roleArn("arn:aws:iam::000000000000:role/table").roleSessionName("vended").policy(policy)).credentials();
    return LoadTableResponse.builder()
        .withTableMetadata(loaded.tableMetadata())
        .addAllConfig(Map.of("s3.endpoint", endpoint.toString(), "s3.path-style-access", "true", "client.region", "us-east-1"))
        .addCredential(ImmutableCredential.builder().prefix(location).config(Map.of(
            "s3.access-key-id", keys.accessKeyId(),
            "s3.secret-access-key", keys.secretAccessKey(),
            "s3.session-token", keys.sessionToken(),
            "s3.session-token-expires-at-ms", Long.toString(keys.expiration().toEpochMilli()))).build())
        .build();
  }

  /** Rewrites the data files as one, and then the manifests. Returns the files that it has replaced. */
  private List<String> compact(Table table) throws IOException {
    List<String> replaced = new ArrayList<>();
    Snapshot snapshot = table.currentSnapshot();
    if (snapshot == null) {
      return replaced;
    }
    RewriteFiles rewrite = table.newRewrite().validateFromSnapshot(snapshot.snapshotId());
    try (CloseableIterable<FileScanTask> tasks = table.newScan().useSnapshot(snapshot.snapshotId()).planFiles()) {
      for (FileScanTask task : tasks) {
        rewrite.deleteFile(task.file());
        replaced.add(task.file().location());
      }
    }
    if (replaced.isEmpty()) {
      return replaced;
    }
    String path = table.locationProvider().newDataLocation(FileFormat.PARQUET.addExtension("00000-0-" + UUID.randomUUID()));
    DataWriter<Record> writer = Parquet.writeData(io.newOutputFile(path)).forTable(table).createWriterFunc(GenericParquetWriter::create).build();
    try (writer; CloseableIterable<Record> rows = IcebergGenerics.read(table).useSnapshot(snapshot.snapshotId()).build()) {
      rows.forEach(writer::write);
    }
    rewrite.addFile(writer.toDataFile()).commit();
    table.rewriteManifests().clusterBy(file -> 0).commit();
    return replaced;
  }

  /** Expires every snapshot that no branch or tag points at. Returns the files that it has deleted. */
  private List<String> expire(Table table) {
    List<String> deleted = new ArrayList<>();
    table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(1).deleteWith(deleted::add).commit();
    deleted.forEach(io::deleteFile);
    return deleted;
  }

  /** Deletes every file in the table's location that its metadata does not reach, whatever its age, and returns those. */
  private List<String> removeOrphans(Table table) throws IOException {
    Set<String> reachable = new HashSet<>(ReachableFileUtil.metadataFileLocations(table, false));
    reachable.addAll(ReachableFileUtil.manifestListLocations(table));
    reachable.addAll(ReachableFileUtil.statisticsFilesLocations(table));
    for (Snapshot snapshot : table.snapshots()) {
      for (ManifestFile manifest : snapshot.allManifests(io)) {
        reachable.add(manifest.path());
        try (CloseableIterable<DataFile> files = ManifestFiles.read(manifest, io, table.specs())) {
          files.forEach(file -> reachable.add(file.location()));
        }
      }
    }
    List<String> orphans = new ArrayList<>();
    for (FileInfo file : io.listPrefix(table.location() + "/")) {
      if (!reachable.contains(file.location())) {
        orphans.add(file.location());
      }
    }
    orphans.forEach(io::deleteFile);
    return orphans;
  }
}
