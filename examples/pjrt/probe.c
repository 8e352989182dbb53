/* Loads a PJRT plugin, initialises it and asks it for a client.
   Exits with 0 once the plugin is initialised, since only the last step needs a GPU. */
#include <dlfcn.h>
#include <stdio.h>

/* Every call takes a structure that starts like this one, and returns an error or NULL. */
struct header {
  size_t size;
  void *extension;
};
typedef void *(*call)(void *arguments);

/* The start of PJRT_Api, which is the same in every version. */
struct api {
  struct header header, version_header;
  int major, minor;
  call error_destroy, error_message, error_code, plugin_initialize, plugin_attributes, events[5], client_create;
};

static int succeeds(const struct api *api, const char *step, void *error) {
  struct {
    struct header header;
    void *error;
    const char *text;
    size_t length;
  } message = {{sizeof message, NULL}, error, "ok", 2};
  if (error) api->error_message(&message);
  printf("%s: %.*s\n", step, (int)message.length, message.text);
  return !error;
}

int main(int count, char **words) {
  struct header initialize = {sizeof initialize, NULL};
  struct {
    struct header header;
    void *options_and_client[9];
  } create = {{sizeof create, NULL}, {NULL}};
  void *plugin = count == 2 ? dlopen(words[1], RTLD_NOW) : NULL;
  const struct api *(*get_api)(void) = plugin ? dlsym(plugin, "GetPjrtApi") : NULL;
  if (!get_api) {
    fprintf(stderr, "%s\n", count == 2 ? dlerror() : "usage: probe PLUGIN");
    return 1;
  }
  const struct api *api = get_api();
  printf("PJRT API %d.%d\n", api->major, api->minor);
  if (!succeeds(api, "initialise", api->plugin_initialize(&initialize))) return 1;
  succeeds(api, "create a client", api->client_create(&create));
  return 0;
}
