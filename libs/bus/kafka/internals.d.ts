// The parts of kafkajs that client.ts mends.

declare module "kafkajs/src/network/requestQueue/index.js" {
  export default class RequestQueue {
    pending: unknown[];
    scheduleCheckPendingRequests(): void;
  }
}

declare module "kafkajs/src/protocol/requests/createTopics/*" {
  const response: {
    parse(answer: { topicErrors: { topic: string; errorMessage: string | null }[] }): Promise<unknown>;
  };
  export default response;
}
