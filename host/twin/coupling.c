/* v1/coupling.py. */
#include "twin.h"

/* Replaces the rows by L⁻¹ rows. Each row of Cholesky's L is found just before it is needed. */
static void whiten(int rows, int count, double values[rows][count], double floor) {
    double factor[rows][rows], trace = 0;
    EACH(a, rows) EACH(b, a + 1) factor[a][b] = dot(values[a], values[b], count);
    EACH(a, rows) trace += factor[a][a];
    double ridge = trace / LIMITS_COUPLING_RIDGE + count * square(floor);
    EACH(a, rows) {
        EACH(b, a) {
            double share = factor[a][b] = (factor[a][b] - dot(factor[a], factor[b], b)) / factor[b][b];
            EACH(i, count) values[a][i] -= share * values[b][i];
        }
        double own = factor[a][a] = sqrt(factor[a][a] + ridge - dot(factor[a], factor[a], a));
        EACH(i, count) values[a][i] /= own;
    }
}

static double coupling_at(int count, const double accel[3][count], const double gyro[6][count], int lag) {
    int later = lag > 0 ? lag : 0, earlier = lag < 0 ? -lag : 0;
    double total = 0;
    EACH(a, 3) EACH(g, 6) total += square(dot(accel[a] + earlier, gyro[g] + later, count - later - earlier));
    return total / 3;
}

void measure_coupling(int count, const double points[6][count], InMotion *found) {
    int inner = count - 6, lags = sizeof LIMITS_COUPLING_LAGS / sizeof(double);
    double accel[3][inner], gyro[6][inner], rate[count - 3], others = 0;
    EACH(axis, 3) {
        fine_detail(points[axis] + 1, inner + 3, accel[axis]);
        fine_detail(points[3 + axis], count, rate);
        EACH(i, inner) gyro[axis][i] = rate[i + 1], gyro[3 + axis][i] = rate[i + 2] - rate[i];
    }
    whiten(3, inner, accel, COUPLING_ACCEL_FLOOR_M_S2);
    whiten(6, inner, gyro, COUPLING_GYRO_FLOOR_RAD_S);
    EACH(k, 2 * lags) others += coupling_at(inner, accel, gyro, (k % 2 ? -1 : 1) * LIMITS_COUPLING_LAGS[k / 2]);
    found->coupling_permille = 1000 * coupling_at(inner, accel, gyro, 0);
    double chance = 1000 * others / (2 * lags) + LIMITS_CHANCE_FLOOR_PERMILLE;
    found->synchrony_percent = 100 * found->coupling_permille / chance;
}
