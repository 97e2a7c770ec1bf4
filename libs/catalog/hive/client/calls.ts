// The metastore's methods that Skep calls, with only the fields that it sends or reads.

import { creationMetadata, databaseStruct, parameters, partitionStruct, strings, tableStruct } from "../structs.ts";
import {
  binary,
  bool,
  type Field,
  type Fields,
  i16,
  i32,
  i64,
  list,
  optional,
  required,
  type StructOf,
  string,
  struct,
} from "../thrift/descriptors.ts";
import { method } from "../thrift/messages.ts";

export const NO_SUCH_OBJECT = "NoSuchObjectException";
export const UNKNOWN_DATABASE = "UnknownDBException";
export const NO_SUCH_TRANSACTION = "NoSuchTxnException";
export const META = "MetaException";
export const ALREADY_EXISTS = "AlreadyExistsException";
export const INVALID_OBJECT = "InvalidObjectException";
export const INVALID_OPERATION = "InvalidOperationException";
export const TRANSACTION_ABORTED = "TxnAbortedException";

export const TransactionType = { replay: 1, readOnly: 2 } as const;
export const OPEN_TRANSACTION_STATE = 3;

export const context = struct("EnvironmentContext", { properties: required(1, parameters) });
const clientCapabilities = struct("ClientCapabilities", { values: required(1, list(i32)) });
export const tableArguments = { dbName: required(1, string), tableName: required(2, string) };
export const unread = struct("Response", {});

/** Most methods take one struct, as their first argument. */
export function request<Members extends Fields>(
  name: string,
  members: Members,
): { request: Field<StructOf<Members>, true> } {
  return { request: required(1, struct(name, members)) };
}

// The server

export const setUser = method("set_ugi", { user: required(1, string), groups: required(2, strings) }, strings, [META]);

export const getVersion = method("getVersion", {}, string);

export const getIdentity = method("get_metastore_db_uuid", {}, string, [META]);

export const getSetting = method(
  "get_config_value",
  { name: required(1, string), defaultValue: required(2, string) },
  string,
  ["ConfigValSecurityException"],
);

// The notification log

export const getCurrentEventId = method(
  "get_current_notificationEventId",
  {},
  struct("CurrentNotificationEventId", { eventId: required(1, i64) }),
);

const notification = struct("NotificationEvent", {
  eventId: required(1, i64),
  eventTime: required(2, i32),
  eventType: required(3, string),
  dbName: optional(4, string),
  tableName: optional(5, string),
  message: optional(6, string),
  messageFormat: optional(7, string),
  catName: optional(8, string),
});

export const getNotifications = method(
  "get_next_notification",
  request("NotificationEventRequest", { lastEvent: required(1, i64), maxEvents: required(2, i32) }),
  struct("NotificationEventResponse", { events: required(1, list(notification)) }),
);
export const NOTIFICATION_LIST_PATH = [0, 1];
export const NOTIFICATION_MESSAGE_PATH = [0, 1, 6];

// Databases

export const getDatabaseNames = method("get_all_databases", {}, strings, [META]);

export const getDatabaseNamesLike = method("get_databases", { pattern: required(1, string) }, strings, [META]);

export const getDatabase = method(
  "get_database_req",
  request("GetDatabaseRequest", {
    name: required(1, string),
    catalog: required(2, string),
    processorCapabilities: required(3, strings),
  }),
  databaseStruct,
  [NO_SUCH_OBJECT, META],
);

export const createDatabase = method("create_database", { database: required(1, databaseStruct) }, undefined, [
  ALREADY_EXISTS,
  INVALID_OBJECT,
  META,
]);

export const alterDatabase = method(
  "alter_database",
  { name: required(1, string), database: required(2, databaseStruct) },
  undefined,
  [META, NO_SUCH_OBJECT],
);

export const dropDatabase = method(
  "drop_database",
  { name: required(1, string), deleteData: required(2, bool), cascade: required(3, bool) },
  undefined,
  [NO_SUCH_OBJECT, INVALID_OPERATION, META],
);

// Tables

export const getTableNames = method("get_all_tables", { dbName: required(1, string) }, strings, [META]);

export const getTable = method(
  "get_table_req",
  request("GetTableRequest", {
    catalog: optional(4, string),
    ...tableArguments,
    capabilities: required(3, clientCapabilities),
    processorCapabilities: required(8, strings),
  }),
  struct("GetTableResult", { table: required(1, tableStruct) }),
  [META, NO_SUCH_OBJECT],
);

export const getTables = method(
  "get_table_objects_by_name_req",
  request("GetTablesRequest", {
    catalog: optional(4, string),
    dbName: required(1, string),
    tableNames: required(2, strings),
    capabilities: required(3, clientCapabilities),
    processorCapabilities: required(5, strings),
  }),
  struct("GetTablesResult", { tables: required(1, list(tableStruct)) }),
  [META, INVALID_OPERATION, UNKNOWN_DATABASE],
);

const createTableRequest = request("CreateTableRequest", {
  table: required(1, tableStruct),
  context: optional(2, context),
  processorCapabilities: required(9, strings),
  processorIdentifier: required(10, string),
});
const CREATE_TABLE_EXCEPTIONS = [ALREADY_EXISTS, INVALID_OBJECT, META, NO_SUCH_OBJECT];

export const createTable = method("create_table_req", createTableRequest, undefined, CREATE_TABLE_EXCEPTIONS);

export const translateTable = method(
  "translate_table_dryrun",
  createTableRequest,
  tableStruct,
  CREATE_TABLE_EXCEPTIONS,
);

export const alterTable = method(
  "alter_table_req",
  request("AlterTableRequest", {
    catalog: optional(1, string),
    dbName: required(2, string),
    tableName: required(3, string),
    table: required(4, tableStruct),
    context: required(5, context),
    writeId: optional(6, i64),
    validWriteIds: optional(7, string),
    processorCapabilities: required(8, strings),
    processorIdentifier: required(9, string),
  }),
  unread,
  [INVALID_OPERATION, META],
);

export const updateCreationMetadata = method(
  "update_creation_metadata",
  {
    catalog: required(1, string),
    dbName: required(2, string),
    tableName: required(3, string),
    metadata: required(4, creationMetadata),
  },
  undefined,
  [META, INVALID_OPERATION, UNKNOWN_DATABASE],
);

export const dropTable = method(
  "drop_table_with_environment_context",
  {
    ...tableArguments,
    deleteData: required(3, bool),
    context: required(4, context),
  },
  undefined,
  [NO_SUCH_OBJECT, META],
);

// Partitions

export const getPartitionNames = method(
  "get_partition_names",
  { ...tableArguments, limit: required(3, i16) },
  strings,
  [NO_SUCH_OBJECT, META],
);

export const getPartitions = method(
  "get_partitions_by_names_req",
  request("GetPartitionsByNamesRequest", {
    ...tableArguments,
    names: required(3, strings),
    processorCapabilities: required(5, strings),
  }),
  struct("GetPartitionsByNamesResult", { partitions: required(1, list(partitionStruct)) }),
  [META, NO_SUCH_OBJECT, INVALID_OBJECT],
);

export const addPartitions = method(
  "add_partitions_req",
  request("AddPartitionsRequest", {
    catalog: optional(6, string),
    ...tableArguments,
    partitions: required(3, list(partitionStruct)),
    ifNotExists: required(4, bool),
    needResult: required(5, bool),
    context: required(10, context),
  }),
  struct("AddPartitionsResult", { added: optional(1, list(partitionStruct)) }),
  [INVALID_OBJECT, ALREADY_EXISTS, META],
);

export const alterPartitions = method(
  "alter_partitions_req",
  request("AlterPartitionsRequest", {
    catalog: optional(1, string),
    dbName: required(2, string),
    tableName: required(3, string),
    partitions: required(4, list(partitionStruct)),
    context: required(5, context),
    writeId: optional(6, i64),
    validWriteIds: optional(7, string),
  }),
  unread,
  [INVALID_OPERATION, META],
);

export const renamePartition = method(
  "rename_partition_req",
  request("RenamePartitionRequest", {
    catalog: required(1, string),
    dbName: required(2, string),
    tableName: required(3, string),
    values: required(4, strings),
    partition: required(5, partitionStruct),
  }),
  unread,
  [INVALID_OPERATION, META],
);

export const dropPartitions = method(
  "drop_partitions_req",
  request("DropPartitionsRequest", {
    catalog: optional(9, string),
    ...tableArguments,
    partitions: required(3, struct("RequestPartsSpec", { names: required(1, strings) })),
    deleteData: required(4, bool),
    ifExists: required(5, bool),
    needResult: required(8, bool),
  }),
  unread,
  [NO_SUCH_OBJECT, META],
);

// Transactions

export const tableWriteIds = struct("TableValidWriteIds", {
  highest: required(2, i64),
  invalid: required(3, list(i64)),
  abortedBits: required(5, binary),
});

export const getWriteIds = method(
  "get_valid_write_ids",
  request("GetValidWriteIdsRequest", { fullTableNames: required(1, strings), writeId: optional(3, i64) }),
  struct("GetValidWriteIdsResponse", { tables: required(1, list(tableWriteIds)) }),
  [NO_SUCH_TRANSACTION, META],
);

export const getHighestWriteId = method(
  "get_max_allocated_table_write_id",
  request("MaxAllocatedTableWriteIdRequest", tableArguments),
  struct("MaxAllocatedTableWriteIdResponse", { writeId: required(1, i64) }),
  [META],
);

export const transactionList = struct("GetOpenTxnsResponse", {
  highest: required(1, i64),
  invalid: required(2, list(i64)),
  abortedBits: required(4, binary),
});

export const getTransactions = method(
  "get_open_txns_req",
  request("GetOpenTxnsRequest", { excludeTypes: required(1, list(i32)) }),
  transactionList,
);

const transactionInfo = struct("TxnInfo", {
  id: required(1, i64),
  state: required(2, i32),
  user: required(3, string),
  host: required(4, string),
});

export const getTransactionInfo = method(
  "get_open_txns_info",
  {},
  struct("GetOpenTxnsInfoResponse", { transactions: required(2, list(transactionInfo)) }),
);

export const getLocks = method(
  "show_locks",
  request("ShowLocksRequest", { dbName: required(1, string), tableName: optional(2, string) }),
  struct("ShowLocksResponse", {
    locks: optional(1, list(struct("ShowLocksResponseElement", { transaction: optional(7, i64) }))),
  }),
);

const writeEvent = struct("WriteEventInfo", {
  writeId: required(1, i64),
  database: required(2, string),
  table: required(3, string),
  files: required(4, string),
  partition: optional(5, string),
});

export const getWriteEvents = method(
  "get_all_write_event_info",
  request("GetAllWriteEventInfoRequest", { transaction: required(1, i64) }),
  list(writeEvent),
  [META],
);
/** Each write event holds its whole table and partition as JSON. */
export const WRITE_EVENT_OBJECT_PATHS = [
  [0, 6],
  [0, 7],
];

const compaction = struct("ShowCompactResponseElement", {
  database: required(1, string),
  table: required(2, string),
  partition: optional(3, string),
  type: required(4, i32),
  state: required(5, string),
  transaction: optional(22, i64),
});

export const getCompactions = method(
  "show_compact",
  request("ShowCompactRequest", {
    dbName: optional(3, string),
    tableName: optional(4, string),
    state: optional(7, string),
  }),
  struct("ShowCompactResponse", { compactions: required(1, list(compaction)) }),
);

export const openTransactions = method(
  "open_txns",
  request("OpenTxnRequest", {
    count: required(1, i32),
    user: required(2, string),
    host: required(3, string),
    agent: optional(4, string),
    replPolicy: optional(5, string),
    sourceTransactions: optional(6, list(i64)),
    type: optional(7, i32),
  }),
  struct("OpenTxnsResponse", { transactions: required(1, list(i64)) }),
);

const allocations = list(struct("TxnToWriteId", { transaction: required(1, i64), writeId: required(2, i64) }));

export const allocateWriteIds = method(
  "allocate_table_write_ids",
  request("AllocateTableWriteIdsRequest", {
    ...tableArguments,
    replPolicy: required(4, string),
    allocations: required(5, allocations),
  }),
  struct("AllocateTableWriteIdsResponse", { allocations: required(1, allocations) }),
  [NO_SUCH_TRANSACTION, TRANSACTION_ABORTED, META],
);

export const commitTransaction = method(
  "commit_txn",
  request("CommitTxnRequest", {
    transaction: required(1, i64),
    replPolicy: optional(2, string),
    writeEvents: optional(3, list(writeEvent)),
    type: optional(7, i32),
  }),
  undefined,
  [NO_SUCH_TRANSACTION, TRANSACTION_ABORTED],
);

export const abortTransaction = method(
  "abort_txn",
  request("AbortTxnRequest", {
    transaction: required(1, i64),
    replPolicy: optional(2, string),
    type: optional(3, i32),
  }),
  undefined,
  [NO_SUCH_TRANSACTION],
);
