/* The searches of the generic profile in C99, with no library but the standard one.
 *
 *     cc -O2 -o knn generic.c -lm && knncheck run --cmd ./knn
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HELLO                                                                                  \
    "{\"protocol\": 1, \"profile\": \"generic\", \"ties\": \"first\", \"excess_k\": \"clamp\", " \
    "\"operations\": [\"search\", \"searchSelf\", \"radius\"], "                               \
    "\"metrics\": [\"euclidean\", \"manhattan\", \"chebyshev\", \"jaccard\"]}"

typedef struct { size_t rows, columns; double *cells; } Matrix;
typedef struct { size_t index; double distance; } Neighbour;
typedef enum { EUCLIDEAN, MANHATTAN, CHEBYSHEV, JACCARD } Metric;

static void *resize(void *block, size_t bytes) {
    block = realloc(block, bytes);
    if (!block) abort();
    return block;
}

/* Just enough JSON. A value is a pointer to its first character, and requests are well formed. */

static const char *skip_separators(const char *at) { return at + strspn(at, " \t\r,:"); }

/* The next key or item after the one at `at`, or the bracket that closes their container. */
static const char *next(const char *at) {
    if (*at == '"') {
        for (at++; *at != '"'; at++)
            if (*at == '\\') at++;
    } else if (*at == '[' || *at == '{') {
        for (at = skip_separators(at + 1); *at != ']' && *at != '}';) at = next(at);
    } else {
        at += strcspn(at, ",]}") - 1;
    }
    return skip_separators(at + 1);
}

static int is_text(const char *value, const char *text) {
    size_t length = strlen(text);
    return *value == '"' && strncmp(value + 1, text, length) == 0 && value[length + 1] == '"';
}

static const char *member(const char *object, const char *name) {
    for (const char *key = skip_separators(object + 1); *key != '}'; key = next(next(key)))
        if (is_text(key, name)) return next(key);
    fprintf(stderr, "the request has no %s\n", name);
    exit(EXIT_FAILURE);
}

static double read_number(const char *value) {
    return strtod(*value == '{' ? member(value, "$float") + 1 : value, NULL);
}

static Matrix read_matrix(const char *value) {
    Matrix matrix = {0, 0, NULL};
    size_t count = 0, capacity = 0;
    for (const char *row = skip_separators(value + 1); *row != ']'; row = next(row), matrix.rows++) {
        for (const char *cell = skip_separators(row + 1); *cell != ']'; cell = next(cell)) {
            if (count == capacity) {
                capacity = 2 * capacity + 64;
                matrix.cells = resize(matrix.cells, capacity * sizeof(double));
            }
            matrix.cells[count++] = read_number(cell);
        }
    }
    matrix.columns = matrix.rows ? count / matrix.rows : 0;
    return matrix;
}

/* The mathematics. */

static double distance(const double *a, const double *b, size_t columns, Metric metric) {
    double total = 0, in_either = 0;
    for (size_t j = 0; j < columns; j++) {
        double gap = fabs(a[j] - b[j]);
        if (metric == CHEBYSHEV) total = fmax(total, gap);
        else total += metric == MANHATTAN ? gap : gap * gap;
        in_either += a[j] || b[j];
    }
    if (metric == JACCARD) return in_either ? total / in_either : 0; /* The total counts the bits that differ. */
    return metric == EUCLIDEAN ? sqrt(total) : total;
}

static int nearer_first(const void *left, const void *right) {
    const Neighbour *a = left, *b = right;
    if (a->distance != b->distance) return a->distance < b->distance ? -1 : 1;
    return a->index < b->index ? -1 : 1; /* qsort is not stable. */
}

/* Prints the indices of the nearest rows, at most k of them and none beyond r. Distances are optional. */
static void print_neighbours(Matrix z, Matrix x, Metric metric, double k, double r, int without_self) {
    Neighbour *found = resize(NULL, (x.rows + 1) * sizeof *found);
    printf("{\"indices\": [");
    for (size_t i = 0; i < z.rows; i++) {
        size_t count = 0;
        for (size_t j = 0; j < x.rows; j++) {
            double d = distance(z.cells + i * z.columns, x.cells + j * x.columns, x.columns, metric);
            if (d <= r && !(without_self && i == j)) found[count++] = (Neighbour){j, d};
        }
        qsort(found, count, sizeof *found, nearer_first);
        printf(i ? ", [" : "[");
        for (size_t place = 0; place < count && place < k; place++)
            printf(place ? ", %zu" : "%zu", found[place].index);
        printf("]");
    }
    printf("]}");
    free(found);
}

/* The protocol. */

static void answer(const char *request) {
    const char *op = member(request, "op");
    if (is_text(op, "hello")) {
        puts(HELLO);
        return;
    }
    const char *args = member(request, "args"), *name = member(member(args, "metric"), "name");
    Metric metric = EUCLIDEAN;
    if (is_text(name, "manhattan")) metric = MANHATTAN;
    if (is_text(name, "chebyshev")) metric = CHEBYSHEV;
    if (is_text(name, "jaccard")) metric = JACCARD;
    int by_radius = is_text(op, "radius"), without_self = is_text(op, "searchSelf");
    double k = by_radius ? INFINITY : read_number(member(args, "k"));
    double r = by_radius ? read_number(member(args, "r")) : INFINITY;
    Matrix x = read_matrix(member(args, "x")), z = read_matrix(member(args, without_self ? "x" : "z"));
    printf("{\"id\": %.0f, \"result\": ", read_number(member(request, "id")));
    print_neighbours(z, x, metric, k, r, without_self);
    puts("}");
    free(x.cells);
    free(z.cells);
}

int main(void) {
    char *line = NULL;
    size_t length = 0, capacity = 0;
    for (int character; (character = getchar()) != EOF;) {
        if (length == capacity) line = resize(line, capacity = 2 * capacity + 4096);
        line[length++] = character == '\n' ? '\0' : (char)character;
        if (character == '\n') {
            answer(line);
            fflush(stdout); /* knncheck waits for each reply, and a pipe is not line-buffered. */
            length = 0;
        }
    }
    free(line);
    return EXIT_SUCCESS;
}
