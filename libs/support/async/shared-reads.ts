const ignore = (): void => {};

/**
 * Those who ask while a read is under way share the next one, which `read` is given all their questions for. So each
 * answer is read after its question was asked.
 */
export function shareReads<Question, Answer>(
  read: (questions: Question[]) => Promise<Answer[]>,
): (question: Question) => Promise<Answer> {
  let last: Promise<void> = Promise.resolve();
  let next: { questions: Question[]; answers: Promise<Answer[]> } | undefined;
  return async (question) => {
    if (next === undefined) {
      const questions: Question[] = [];
      const answers = last.then(() => {
        next = undefined;
        return read(questions);
      });
      [next, last] = [{ questions, answers }, answers.then(ignore, ignore)];
    }
    const [index, { answers }] = [next.questions.push(question) - 1, next];
    return (await answers)[index] as Answer;
  };
}
