<?xml version="1.0" encoding="UTF-8"?>
<?xml-stylesheet type="text/xsl" href="configuration.xsl"?>
<configuration>
  <property>
    <name>dfs.ha.namenodes.prod</name>
    <value>nn1, nn2</value>
  </property>
  <property>
    <name>dfs.namenode.rpc-address.prod.nn1</name>
    <value>nn1.example.org:8020</value>
  </property>
  <property>
    <name>dfs.namenode.rpc-address.prod.nn2</name>
    <value>nn2.example.org:8020</value>
  </property>
  <property>
    <name>dfs.namenode.https-address.prod.nn1</name>
    <value>0.0.0.0:50470</value>
  </property>
</configuration>
