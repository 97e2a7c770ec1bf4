import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

/**
 * One request to what the sandbox has in place of HiveServer2. It is written in Java 8, which older Hives need.
 *
 * <p>Both directions carry frames: a kind byte, a 32-bit length, and that many bytes of UTF-8. The client sends
 * STATEMENT frames and END. For each statement it gets ROW frames and an empty STATEMENT, and at last END; or
 * FAILURE for the first statement that fails. A client that hangs up sooner cancels its request.
 */
final class SqlConnection {
  private static final int STATEMENT = 'S';
  private static final int ROW = 'R';
  private static final int FAILURE = 'F';
  private static final int END = 'E';

  /** Runs a request's statements in a Hive session of their own. */
  interface Sessions {
    void run(List<String> statements, SqlConnection connection) throws Exception;
  }

  private final DataInputStream input;
  private final DataOutputStream output;
  private boolean finished;
  private volatile boolean cancelled;

  private SqlConnection(Socket socket) throws IOException {
    socket.setTcpNoDelay(true);
    input = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    output = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
  }

  static void listen(int port, Sessions sessions) throws IOException {
    ServerSocket listener = new ServerSocket(port, 0, InetAddress.getLoopbackAddress());
    while (true) {
      Socket socket = listener.accept();
      new Thread(() -> serve(socket, sessions), "request").start();
    }
  }

  boolean isCancelled() {
    return cancelled;
  }

  void sendRow(String row) throws IOException {
    send(ROW, row);
  }

  void endStatement() throws IOException {
    send(STATEMENT, "");
  }

  /** From here on no interrupt comes, which would cut short the release of the session's locks. */
  synchronized void finish() {
    finished = true;
    Thread.interrupted();
  }

  private static void serve(Socket accepted, Sessions sessions) {
    try (Socket socket = accepted) {
      new SqlConnection(socket).answer(sessions);
    } catch (IOException error) {
      // The client has gone, so there is nobody to tell.
    }
  }

  private void answer(Sessions sessions) throws IOException {
    List<String> statements = receive();
    if (statements.isEmpty()) return;
    cancelOnHangUp();
    try {
      sessions.run(statements, this);
      send(END, "");
    } catch (Throwable error) {
      error.printStackTrace();
      send(FAILURE, error.getMessage() == null ? error.toString() : error.getMessage());
    }
  }

  private void cancelOnHangUp() {
    Thread request = Thread.currentThread();
    Runnable watch = () -> {
      try {
        input.read();
      } catch (IOException error) {
        // A reset is a hang-up too.
      }
      synchronized (this) {
        if (finished) return;
        cancelled = true;
        request.interrupt();
      }
    };
    new Thread(watch, "hang-up").start();
  }

  private List<String> receive() throws IOException {
    List<String> statements = new ArrayList<>();
    while (true) {
      int kind = input.readByte();
      if (kind != STATEMENT && kind != END) throw new IOException("not a request");
      byte[] text = new byte[input.readInt()];
      input.readFully(text);
      if (kind == END) return statements;
      statements.add(new String(text, UTF_8));
    }
  }

  private void send(int kind, String text) throws IOException {
    byte[] bytes = text.getBytes(UTF_8);
    output.writeByte(kind);
    output.writeInt(bytes.length);
    output.write(bytes);
    if (kind != ROW) output.flush();
  }
}
