apiVersion: v2
name: skep
description: Keeps a second Apache Hive warehouse, metadata and data, under a second behind the first.
type: application
version: 0.1.0
appVersion: 0.1.0
