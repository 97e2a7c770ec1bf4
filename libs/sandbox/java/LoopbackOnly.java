package java.net;

import java.io.IOException;

/**
 * Binds every ServerSocket of the process to the loopback address. A metastore older than Hive 4 has no setting for
 * its address, and asks for every interface. Java 8 lets only this package extend its sockets, so the class goes on
 * the boot class path.
 */
public final class LoopbackOnly extends PlainSocketImpl {
  public static void install() throws IOException {
    ServerSocket.setSocketFactory(LoopbackOnly::new);
  }

  @Override
  protected synchronized void bind(InetAddress asked, int port) throws IOException {
    super.bind(InetAddress.getLoopbackAddress(), port);
  }
}
