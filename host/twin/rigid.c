/* v1/rigid.py, and `gains` in v2/wiring.py. The first's wirings are among the second's, so one set of fits serves.
 *
 * A detrender is D = I + Σ (kept - 1) q qᵀ, over the orthonormal trends q. So D is never formed:
 *     (D a) · (D b) = a · b + Σ (kept² - 1) (q · a) (q · b)
 */
#include "twin.h"

enum { TRENDS = 4, COLUMNS = 4, WIRINGS = 1 + RIVALS, NEGATED = 1, FIRST_SWAPPED = 1 + WIRING_LAST_NEGATED };
enum { USUAL, STRICT };
static const double KEPT_SQUARED[2][TRENDS] = {
    [USUAL] = {0, 0, LIMITS_BEND_KEPT_EIGHTHS * LIMITS_BEND_KEPT_EIGHTHS / 64.0, 1},
    [STRICT] = {0, 0, WIRING_STRICT_PARABOLA_WEIGHT, WIRING_STRICT_CUBIC_WEIGHT},
};

typedef struct { double speeds_mm_s[2], unfitted_mm_s, gravity_mm_s2; } Fit; /* residuals, by detrender */

/* A constant, a ramp, a parabola and a cubic, by Gram and Schmidt. */
static void make_trends(int steps, double trends[TRENDS][steps]) {
    EACH(k, TRENDS) {
        EACH(i, steps) trends[k][i] = k ? trends[k - 1][i] * (2.0 * i / (steps - 1) - 1) : 1;
        EACH(lower, k) {
            double share = dot(trends[k], trends[lower], steps);
            EACH(i, steps) trends[k][i] -= share * trends[lower][i];
        }
        double scale = 1 / norm(trends[k], steps);
        EACH(i, steps) trends[k][i] *= scale;
    }
}

/* R[i + 1] = R[i] · exp([ω×] dt), for the gyro as recorded and negated. The two turns are each other's transpose. */
static void orient(int count, const double gyro[3][count], double dt, double rotations[2][3][3][count / 2]) {
    EACH(sense, 2) EACH(a, 3) EACH(b, 3) rotations[sense][a][b][0] = a == b;
    EACH(i, count / 2 - 1) {
        double u[3];
        EACH(a, 3) u[a] = (gyro[a][2 * i + 1] + gyro[a][2 * i + 2]) * (dt / 2);
        double angle = norm(u, 3) + RIGID_LEAST_ANGLE_RAD, c = cos(angle), s = sin(angle);
        EACH(a, 3) u[a] /= angle;
        double turn[3][3] = {{c, -s * u[2], s * u[1]}, {s * u[2], c, -s * u[0]}, {-s * u[1], s * u[0], c}};
        EACH(a, 3) EACH(b, 3) turn[a][b] += (1 - c) * u[a] * u[b];
        EACH(sense, 2) EACH(a, 3) EACH(b, 3) {
            double total = 0;
            EACH(k, 3) total += rotations[sense][a][k][i] * (sense ? turn[b][k] : turn[k][b]);
            rotations[sense][a][b][i + 1] = total;
        }
    }
}

/* The three columns of X = R [ω×] and then y = v, each with a row for each axis. */
typedef struct { double products[COLUMNS][COLUMNS], in_trends[COLUMNS][TRENDS][3]; } Sums;

static void add_column(int column, int steps, const double columns[COLUMNS][3][steps],
                       const double trends[TRENDS][steps], Sums *sums) {
    EACH(other, column + 1)
        sums->products[column][other] = dot((const double *)columns[column], (const double *)columns[other], 3 * steps);
    EACH(k, TRENDS) EACH(axis, 3) sums->in_trends[column][k][axis] = dot(columns[column][axis], trends[k], steps);
}

/* Eliminating r from [X y]ᵀ[X y] leaves yᵀy - yᵀX (XᵀX + ridge · I)⁻¹ Xᵀy in its last corner. */
static double residual(const Sums *sums, int detrender, int steps, double ridge, double *unfitted) {
    double gram[COLUMNS][COLUMNS];
    EACH(a, COLUMNS) EACH(b, a + 1) {
        double total = sums->products[a][b];
        EACH(k, TRENDS) total += (KEPT_SQUARED[detrender][k] - 1) * dot(sums->in_trends[a][k], sums->in_trends[b][k], 3);
        gram[a][b] = total / steps + (a == b && a < 3 ? ridge : 0);
    }
    *unfitted = 1000 * sqrt(greater(gram[3][3], 0));
    EACH(pivot, 3) for (int a = pivot + 1; a < COLUMNS; a++) for (int b = pivot + 1; b <= a; b++)
        gram[a][b] -= gram[a][pivot] * gram[b][pivot] / gram[pivot][pivot];
    return 1000 * sqrt(greater(gram[3][3], 0));
}

/* v = ∫ R M a dt, less the ramp of its mean force, which no detrender keeps. Returns the size of that mean. */
static double integrate(int steps, const double rotation[3][3][steps], const double *wiring,
                        const double accel[3][steps], double dt, double velocity[3][steps]) {
    double means[3];
    EACH(axis, 3) {
        double *row = velocity[axis], total = 0;
        memset(row, 0, steps * sizeof *row);
        EACH(a, 3) EACH(b, 3) {
            double sign = wiring[3 * a + b];
            if (sign) EACH(i, steps) row[i] += sign * rotation[axis][a][i] * accel[b][i];
        }
        means[axis] = mean(row, steps);
        EACH(i, steps) {
            double force = row[i] - means[axis];
            total += force;
            row[i] = (total - force / 2) * dt;
        }
    }
    return norm(means, 3);
}

static void fit_each_wiring(int count, const double points[6][count], double point_hz, Fit fits[WIRINGS]) {
    int steps = count / 2;
    double dt = 2 / point_hz, paired[6][steps], (*rate)[steps] = paired + 3;
    double trends[TRENDS][steps], rotations[2][3][3][steps], columns[COLUMNS][3][steps];
    EACH(axis, 6) EACH(i, steps) paired[axis][i] = (points[axis][2 * i] + points[axis][2 * i + 1]) / 2;
    double ridge = square(LIMITS_LEVER_RIDGE_MRAD_S / 1000.0) + square(rms(steps, rate)) / RIGID_RIDGE_SHARE;
    make_trends(steps, trends);
    orient(count, points + 3, dt, rotations);
    Sums sums;
    EACH(wiring, WIRINGS) {
        double(*rotation)[3][steps] = rotations[wiring > 0];
        if (wiring <= NEGATED) EACH(column, 3) { /* the other rivals share these columns */
            int next = (column + 1) % 3, last = (column + 2) % 3;
            EACH(axis, 3) EACH(i, steps)
                columns[column][axis][i] = rotation[axis][next][i] * rate[last][i] - rotation[axis][last][i] * rate[next][i];
            add_column(column, steps, columns, trends, &sums);
        }
        Fit *fit = &fits[wiring];
        fit->gravity_mm_s2 = 1000 * integrate(steps, rotation, WIRING_WIRINGS + 9 * wiring, paired, dt, columns[3]);
        add_column(3, steps, columns, trends, &sums);
        for (int detrender = STRICT; detrender >= USUAL; detrender--) /* so that `unfitted_mm_s` is the usual one's */
            fit->speeds_mm_s[detrender] =
                residual(&sums, detrender, steps, ridge, &fit->unfitted_mm_s) + LIMITS_RESIDUAL_FLOOR_MM_S;
    }
}

static double contrast(double a, double b) { return 2000 * (a - b) / (a + b); }
static double drift(const Fit *fit) { return contrast(fit->speeds_mm_s[STRICT], fit->speeds_mm_s[USUAL]); }
static double gravity_error(const Fit *fit) { return fabs(fit->gravity_mm_s2 - LIMITS_GRAVITY_MM_S2); }

static double gain(const Fit *own, const Fit *rival) {
    double drifts = lesser(drift(own), WIRING_OWN_DRIFT_MOST) - lesser(drift(rival), WIRING_RIVAL_DRIFT_MOST);
    double errors = lesser(gravity_error(own), WIRING_GRAVITY_ERROR_MOST_MM_S2)
        - lesser(gravity_error(rival), WIRING_GRAVITY_ERROR_MOST_MM_S2);
    return contrast(own->speeds_mm_s[USUAL], rival->speeds_mm_s[USUAL]) + drifts * WIRING_DRIFT_WEIGHT_PERCENT / 100
        + errors * WIRING_GRAVITY_WEIGHT_PERCENT / 100 - WIRING_WIRING_TOLL;
}

void measure_fits(int count, const double points[6][count], double point_hz, double accel_rms_mm_s2,
                  InMotion *found, double gains[RIVALS]) {
    Fit fits[WIRINGS];
    fit_each_wiring(count, points, point_hz, fits);
    double own = fits[0].speeds_mm_s[USUAL], swapped = INFINITY;
    for (int wiring = FIRST_SWAPPED; wiring < WIRINGS; wiring++) swapped = lesser(swapped, fits[wiring].speeds_mm_s[USUAL]);
    found->gravity_error_mm_s2 = greater(0, gravity_error(&fits[0]) - accel_rms_mm_s2 / LIMITS_GRAVITY_SLACK);
    found->residual_mm_s = own - LIMITS_RESIDUAL_FLOOR_MM_S;
    found->unexplained_permille = 1000 * own / (fits[0].unfitted_mm_s + LIMITS_SPEED_FLOOR_MM_S);
    found->negated_percent = lesser(RIGID_MOST_PERCENT, 100 * own / fits[NEGATED].speeds_mm_s[USUAL]);
    found->swapped_percent = lesser(RIGID_MOST_PERCENT, 100 * own / swapped);
    EACH(rival, RIVALS) gains[rival] = gain(&fits[0], &fits[1 + rival]);
}
