import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Runs Spark's SQL for both warehouses, each of which is an Iceberg catalog of its name. The arguments are the ports of
 * the source and the target.
 */
public final class SparkServer {
  public static void main(String[] arguments) {
    try {
      SparkSession spark = SparkSession.builder().getOrCreate();
      new Thread(() -> listen(spark, "source", arguments[0]), "source").start();
      listen(spark, "target", arguments[1]);
    } catch (Throwable error) {
      fail(error);
    }
  }

  private static void listen(SparkSession spark, String side, String port) {
    try {
      SqlConnection.listen(Integer.parseInt(port), (statements, connection) -> run(spark, side, statements, connection));
    } catch (Throwable error) {
      fail(error);
    }
  }

  private static void run(SparkSession spark, String side, List<String> statements, SqlConnection connection)
      throws Exception {
    SparkSession session = spark.newSession();
    SparkSession.setActiveSession(session);
    session.conf().set("spark.sql.defaultCatalog", side);
    try {
      for (String statement : statements) {
        if (connection.isCancelled()) return;
        for (Row row : session.sql(statement).collectAsList()) connection.sendRow(row.mkString("\t"));
        connection.endStatement();
      }
    } finally {
      connection.finish();
    }
  }

  /** Spark's threads would keep a server that has no listener alive. */
  private static void fail(Throwable error) {
    error.printStackTrace();
    System.exit(1);
  }
}
