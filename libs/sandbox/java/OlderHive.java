import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.LoopbackOnly;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.ql.Driver;
import org.apache.hadoop.hive.ql.metadata.Hive;
import org.apache.hadoop.hive.ql.processors.CommandProcessorResponse;
import org.apache.hadoop.hive.ql.processors.SetProcessor;
import org.apache.hadoop.hive.ql.session.SessionState;

/**
 * A whole warehouse of Hive 2.3 or 3.1 in one process: the metastore, on the first port, and SQL, on the second.
 * Statements reach the metastore over Thrift, as they would from another process.
 */
public final class OlderHive {
  private static final int POLL_MILLISECONDS = 50;

  public static void main(String[] arguments) throws IOException {
    LoopbackOnly.install();
    new Thread(() -> untilFailure(() -> HiveMetaStore.main(new String[] {"-p", arguments[0]})), "metastore").start();
    untilFailure(() -> {
      while (!isListening(Integer.parseInt(arguments[0]))) Thread.sleep(POLL_MILLISECONDS);
      HiveConf settings = new HiveConf();
      SqlConnection.listen(
          Integer.parseInt(arguments[1]),
          (statements, connection) -> runInSession(statements, connection, new HiveConf(settings)));
    });
  }

  private interface Server {
    void run() throws Throwable;
  }

  private static void untilFailure(Server server) {
    try {
      server.run();
    } catch (Throwable error) {
      error.printStackTrace();
    }
    // Hive's threads would keep half a warehouse alive.
    System.exit(1);
  }

  private static boolean isListening(int port) {
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      return true;
    } catch (IOException error) {
      return false;
    }
  }

  private static void runInSession(List<String> statements, SqlConnection connection, HiveConf settings)
      throws Exception {
    SessionState session = new SessionState(settings);
    try {
      SessionState.start(session);
      session.setIsSilent(true);
      for (String statement : statements) {
        if (connection.isCancelled()) return;
        for (String row : run(statement, session)) connection.sendRow(row);
        connection.endStatement();
      }
    } finally {
      connection.finish();
      session.close();
      Hive.closeCurrent();
    }
  }

  private static List<String> run(String statement, SessionState session) throws Exception {
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    session.out = new PrintStream(printed, true, UTF_8.name());
    session.err = System.err;
    List<String> rows = new ArrayList<>();
    String[] words = statement.split("\\s+", 2);
    if (words[0].equalsIgnoreCase("set")) {
      check(new SetProcessor().run(words.length > 1 ? words[1] : ""));
      for (String line : printed.toString(UTF_8.name()).split("\n")) if (!line.isEmpty()) rows.add(line);
      return rows;
    }
    Driver driver = new Driver(session.getConf());
    try {
      check(driver.run(statement));
      for (List<String> page = new ArrayList<>(); driver.getResults(page); page.clear()) rows.addAll(page);
      return rows;
    } finally {
      driver.close();
      driver.destroy();
    }
  }

  private static void check(CommandProcessorResponse response) {
    if (response.getResponseCode() != 0) {
      throw new IllegalStateException(response.getErrorMessage(), response.getException());
    }
  }
}
