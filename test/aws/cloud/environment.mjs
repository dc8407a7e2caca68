// One Lambda environment: it loads the handler from the current folder and answers one invocation at a time.
const [file, name] = process.env._HANDLER.split('.');
const loading = import(`${process.cwd()}/${file}.mjs`);
loading.catch(console.error);

process.on('message', async ({ event, endsAt }) => {
  const context = { getRemainingTimeInMillis: () => endsAt - Date.now() };
  try {
    process.send({ result: (await (await loading)[name](event, context)) ?? null });
  } catch (error) {
    process.send({ error: { errorType: error.name, errorMessage: error.message } });
  }
});
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
