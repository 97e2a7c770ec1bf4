<?xml version="1.0" encoding="UTF-8"?>
<?xml-stylesheet type="text/xsl" href="configuration.xsl"?>
<configuration>
  <!-- <property><name>hive.metastore.uris</name><value>thrift://retired:9083</value></property> -->
  <property>
    <name>hive.metastore.uris</name>
    <value>thrift://hms1.example.org:9083,
      thrift://hms2.example.org:9083</value>
  </property>
  <property>
    <name>hive.metastore.sasl.enabled</name>
    <value>true</value>
  </property>
  <property>
    <name>hive.metastore.kerberos.principal</name>
    <value>hive/_HOST@${realm}</value>
  </property>
  <property>
    <name>hive.metastore.thrift.compact.protocol.enabled</name>
    <value>true</value>
  </property>
  <property>
    <name>javax.jdo.option.ConnectionPassword</name>
    <value>hunter2</value>
  </property>
  <property>
    <name>hive.repl.rootdir</name>
    <value>/user/hive/repl</value>
  </property>
  <property>
    <name>hive.repl.bootstrap.dump.abort.write.txn.after.timeout</name>
    <value>true</value>
  </property>
</configuration>
